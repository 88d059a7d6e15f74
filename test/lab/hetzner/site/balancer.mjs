import { startProxy } from "../../cloud/site/namespace.mjs";
import { plugIn, unplug } from "../../network.mjs";
import { backendsOf } from "../api/load-balancers.mjs";
import { Interfaces } from "./interfaces.mjs";

/** The proxy behind one of the API's load balancers, in a network namespace of its own. */
export class Balancer {
  health = {};
  #fleet;
  #slot;
  #record;
  #interfaces;
  #proxy;

  constructor(fleet, slot, record, routers) {
    this.#fleet = fleet;
    this.#slot = slot;
    this.#record = record;
    this.#interfaces = new Interfaces(routers, 0);
  }

  async #start() {
    this.#proxy = await startProxy((health) => (this.health = health));
    await plugIn(this.#slot, this.#proxy.pid);
  }

  async follow(project) {
    const record = this.#record;
    if (!this.#proxy) await this.#start();
    await this.#interfaces.follow(record.private_net, this.#proxy.pid);
    const backends = record.targets.flatMap((target) => backendsOf(project, record, target));
    this.#proxy.send({
      services: record.services.map(({ listen_port, destination_port, proxyprotocol, health_check }) => ({
        port: listen_port,
        proxyProtocol: proxyprotocol,
        retries: health_check.retries,
        backends: backends.map(({ address }) => ({ address, port: destination_port, checkPort: health_check.port })),
      })),
      closedAddress: record.public_net.enabled ? undefined : record.public_net.ipv4.ip,
    });
  }

  async remove() {
    await Promise.all([unplug(this.#slot), this.#interfaces.follow([])]);
    this.#proxy?.kill("SIGKILL");
    this.#fleet.release(this.#slot);
  }
}
