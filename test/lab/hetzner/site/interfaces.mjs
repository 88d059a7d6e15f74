/** The private interfaces of one server or load balancer. */
export class Interfaces {
  #routers;
  #delay;
  #plugged = new Map();

  constructor(routers, delay) {
    this.#routers = routers;
    this.#delay = delay;
  }

  /** Makes `links` the interfaces of the namespace of `pid`. New ones appear after the delay. */
  async follow(links, pid) {
    for (const [link, { timer, router }] of this.#plugged) {
      if (links.includes(link)) continue;
      clearTimeout(timer);
      this.#plugged.delete(link);
      await router.unplug(link);
    }
    for (const link of links.filter((link) => !this.#plugged.has(link))) {
      const names = [...this.#plugged.values()].map(({ name }) => name);
      const name = ["enp7s0", "enp8s0", "enp9s0"].find((name) => !names.includes(name));
      const router = this.#routers.get(link.network);
      if (!router) continue;
      const timer = setTimeout(() => router.plugIn(pid, name, link).catch(console.error), this.#delay);
      this.#plugged.set(link, { name, timer, router });
    }
  }
}
