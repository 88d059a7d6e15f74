import { writeFileSync } from "node:fs";
import { maxHosts } from "../network.mjs";
import { hostsFile } from "../paths.mjs";
import { Host } from "./host.mjs";

/** The lab's hosts, and the names by which they resolve. */
export class Fleet {
  #hosts = new Map();
  #reserved = new Set();
  #lastId = 0;

  constructor() {
    this.#publishNames();
  }

  list() {
    return [...this.#hosts.values()].map((host) => host.description);
  }

  get(id) {
    if (!this.#hosts.has(id)) throw new Error("this host was removed from the lab");
    return this.#hosts.get(id);
  }

  async add(count, { cgroups, names = [], firstSlot }) {
    if (cgroups !== undefined && cgroups !== "v2") throw new Error(`cgroups must be "v2" or left out`);
    if (this.#hosts.size + count > maxHosts) throw new Error(`a lab holds at most ${maxHosts} hosts`);
    const hosts = Array.from({ length: count }, (_, index) => {
      const slot = this.#freeSlot(firstSlot);
      const host = new Host({ id: ++this.#lastId, slot, name: names[index] ?? `pi-${slot}`, cgroups });
      this.#hosts.set(this.#lastId, host);
      return host;
    });
    this.#publishNames();
    const failure = (await Promise.allSettled(hosts.map((host) => host.rebuild()))).find((boot) => boot.reason);
    if (!failure) return hosts.map((host) => host.description);
    await this.remove(hosts.map((host) => host.description.id));
    throw failure.reason;
  }

  /** Sets an address aside. It is from the upper half, so that own machines keep their names beside a cloud. */
  reserve() {
    const slot = this.#freeSlot(maxHosts / 2 + 1);
    if (slot > maxHosts) throw new Error(`a lab holds at most ${maxHosts} hosts`);
    this.#reserved.add(slot);
    return slot;
  }

  release(slot) {
    this.#reserved.delete(slot);
  }

  /** Adds a host of another kind at a reserved address, and leaves its boot to the caller. */
  enrol(slot, name, kind) {
    const host = new Host({ id: ++this.#lastId, slot, name, kind });
    this.#hosts.set(this.#lastId, host);
    this.release(slot);
    return host;
  }

  async remove(ids) {
    await Promise.all(ids.map((id) => this.#hosts.get(id)?.destroy()));
    for (const id of ids) this.#hosts.delete(id);
    this.#publishNames();
  }

  /** Removes what a test file left in its range. */
  clear(firstSlot, count) {
    const left = [...this.#hosts].filter(([, { slot }]) => slot >= firstSlot && slot < firstSlot + count);
    return this.remove(left.map(([id]) => id));
  }

  #freeSlot(lowest = 1) {
    const taken = new Set([...this.#hosts.values()].map((host) => host.slot));
    let slot = lowest;
    while (taken.has(slot) || this.#reserved.has(slot)) slot++;
    return slot;
  }

  // Written in place, because the file is mounted as everyone's /etc/hosts.
  #publishNames() {
    const lines = [...this.#hosts.values()]
      .filter((host) => !host.isCloudServer)
      .map(({ description: { address, name } }) => `${address} ${name}\n`);
    writeFileSync(hostsFile, `127.0.0.1 localhost\n::1 ip6-localhost\n${lines.join("")}`);
  }
}
