import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { inCgroup } from "../../cgroups.mjs";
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
    const [program, ...args] = [...inCgroup("hetzner"), "unshare", "--net", process.execPath];
    this.#proxy = spawn(program, [...args, join(import.meta.dirname, "proxy.mjs")], {
      stdio: ["ignore", "inherit", "inherit", "ipc"],
    });
    this.#proxy.on("error", console.error).on("message", (health) => (this.health = health));
    await once(this.#proxy, "message", { signal: AbortSignal.timeout(20_000) });
    await plugIn(this.#slot, this.#proxy.pid);
  }

  async follow(project) {
    const record = this.#record;
    if (!this.#proxy) await this.#start();
    await this.#interfaces.follow(record.private_net, this.#proxy.pid);
    this.#proxy.send({
      services: record.services,
      backends: record.targets.flatMap((target) => backendsOf(project, record, target)).map(({ address }) => address),
      closedAddress: record.public_net.enabled ? undefined : record.public_net.ipv4.ip,
    });
  }

  async remove() {
    await Promise.all([unplug(this.#slot), this.#interfaces.follow([])]);
    this.#proxy?.kill("SIGKILL");
    this.#fleet.release(this.#slot);
  }
}
