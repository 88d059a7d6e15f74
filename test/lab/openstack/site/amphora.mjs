import { startProxy } from "../../cloud/site/namespace.mjs";

/** The proxy behind one of Octavia's load balancers. */
export class Amphora {
  health = {};
  #proxy;

  constructor(tenancy, balancer, port, segment) {
    Object.assign(this, { tenancy, balancer, port, segment });
  }

  #serviceOf({ protocol_port: port, default_pool_id: id }) {
    const { members, healthmonitors } = this.tenancy;
    const monitor = healthmonitors.find(({ pool_id }) => pool_id === id);
    const backends = members
      .filter(({ pool_id, admin_state_up, weight }) => pool_id === id && admin_state_up && weight > 0)
      .map(({ address, protocol_port, monitor_port }) => ({
        address,
        port: protocol_port,
        checkPort: monitor && (monitor_port ?? protocol_port),
      }));
    return {
      port,
      backends,
      retries: monitor?.max_retries_down,
      proxyProtocol: this.tenancy.find("pools", id)?.protocol.startsWith("PROXY"),
    };
  }

  async follow() {
    const { id, vip_address, hidden } = this.balancer;
    if (!this.#proxy) {
      this.#proxy = await startProxy((health) => (this.health = health));
      await this.segment.plugIn(this.#proxy.pid, this.port, [hidden.amphora.ip_address, vip_address]);
    }
    const listeners = this.tenancy.listeners.filter(({ loadbalancer_id }) => loadbalancer_id === id);
    this.#proxy.send({ services: listeners.map((listener) => this.#serviceOf(listener)) });
  }

  async remove() {
    await this.segment.unplug(this.port);
    this.#proxy?.kill("SIGKILL");
  }
}
