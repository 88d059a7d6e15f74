import { addressesOf } from "../../network.mjs";
import { portsOf } from "../api/servers.mjs";
import { Amphora } from "./amphora.mjs";
import { Machine } from "./machine.mjs";
import { Segment } from "./segment.mjs";

/** Keeps the lab's hosts, networks and proxies in step with the APIs' records. Tenancies do not wait for each other. */
export class Site {
  #fleet;
  #states = new WeakMap();

  constructor(fleet) {
    this.#fleet = fleet;
  }

  #stateOf(tenancy) {
    if (!this.#states.has(tenancy)) {
      this.#states.set(tenancy, {
        slots: new Map(),
        segments: new Map(),
        members: new Map(),
        queue: Promise.resolve(),
      });
    }
    return this.#states.get(tenancy);
  }

  /** The lab address of a router or a floating IP. */
  lease(tenancy, id) {
    const { slots } = this.#stateOf(tenancy);
    if (!slots.has(id)) slots.set(id, this.#fleet.reserve());
    return addressesOf(slots.get(id)).address;
  }

  describe(tenancy, server) {
    const machine = this.#stateOf(tenancy).members.get(server.id);
    if (!machine) throw new Error(`${server.name} has no host`);
    const floating = tenancy.floatingips.find(({ port_id }) => port_id === machine.port.id);
    return { ...machine.description, address: floating?.floating_ip_address };
  }

  health(tenancy, { pool_id, address }) {
    const listener = tenancy.listeners.find(({ default_pool_id }) => default_pool_id === pool_id);
    const health = this.#stateOf(tenancy).members.get(listener?.loadbalancer_id)?.health[
      `${listener.protocol_port} ${address}`
    ];
    return { healthy: "ONLINE", unhealthy: "ERROR" }[health] ?? "OFFLINE";
  }

  follow(tenancy) {
    const state = this.#stateOf(tenancy);
    const done = state.queue.then(() => this.#follow(tenancy, state));
    state.queue = done.catch(() => {});
    return done;
  }

  async #follow(tenancy, { slots, segments, members }) {
    // Copies, because requests go on changing the tenancy.
    const networks = [...tenancy.networks];
    const wanted = [
      ...tenancy.servers.map((server) => [Machine, this.#fleet, server, portsOf(tenancy, server)[0]]),
      ...tenancy.loadbalancers.map((balancer) => [
        Amphora,
        tenancy,
        balancer,
        tenancy.find("ports", balancer.vip_port_id),
      ]),
    ].filter(([, , , port]) => port);
    const unused = [...slots].filter(([id]) => !tenancy.find("routers", id) && !tenancy.find("floatingips", id));
    const prune = (parts, records) =>
      Promise.all(
        [...parts]
          .filter(([id]) => !records.some((record) => record.id === id))
          .map(([id, part]) => parts.delete(id) && part.remove()),
      );

    await prune(
      members,
      wanted.map(([, , record]) => record),
    );
    await prune(segments, networks);
    for (const network of networks) {
      if (!segments.has(network.id)) segments.set(network.id, await Segment.start(tenancy, network));
      await segments.get(network.id).follow((id) => slots.get(id));
    }
    for (const [id, slot] of unused) {
      slots.delete(id);
      this.#fleet.release(slot);
    }
    for (const [Kind, owner, record, port] of wanted) {
      if (!members.has(record.id)) members.set(record.id, new Kind(owner, record, port, segments.get(port.network_id)));
    }
    await Promise.all([...members.values()].map((member) => member.follow()));
  }
}
