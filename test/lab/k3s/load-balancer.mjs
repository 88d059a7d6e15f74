// An agent reaches its cluster through a local port, so that it outlives the server it joined through.
import { existsSync } from "node:fs";
import { connect, createServer } from "node:net";
import { read, write } from "./files.mjs";
import { listen } from "./http.mjs";
import { info } from "./log.mjs";
import { program } from "./program.mjs";
import { serverUrl } from "./token.mjs";

export class LoadBalancer {
  #file;
  #url;
  #name;
  #learned = [];
  #current;
  #clients = new Set();

  constructor(folder, url, name) {
    this.#name = `${program}-${name}-load-balancer`;
    this.#file = `${folder}/etc/${this.#name}.json`;
    this.#url = url;
    this.#current = serverUrl(url).host;
    const saved = existsSync(this.#file) ? JSON.parse(read(this.#file)) : {};
    if (saved.ServerURL === url) this.#learned = saved.ServerAddresses;
  }

  async start(port) {
    await listen(
      createServer({ noDelay: true }, (client) => this.#forward(client)),
      port,
      "127.0.0.1",
    );
    info(
      `Running load balancer ${this.#name} 127.0.0.1:${port} -> [${this.#learned.join(" ")}] [default: ${this.#current}]`,
    );
  }

  #forward(client) {
    const { hostname, port } = new URL(`https://${this.#current}`);
    const server = connect({ host: hostname.replace(/[[\]]/g, ""), port: Number(port || 443), noDelay: true });
    this.#clients.add(client);
    client.on("error", () => {}).on("close", () => this.#clients.delete(client) && server.destroy());
    server.on("error", () => client.destroy());
    client.pipe(server).pipe(client);
  }

  learn(addresses) {
    if (addresses.length === 0 || String(addresses) === String(this.#learned)) return;
    this.#learned = addresses;
    write(this.#file, JSON.stringify({ ServerURL: this.#url, ServerAddresses: addresses }, null, 2));
    info(`Updated load balancer ${this.#name} server addresses -> [${addresses.join(" ")}]`);
  }

  /** Gives up on the current server and takes the next. */
  failOver() {
    const servers = [...new Set([serverUrl(this.#url).host, ...this.#learned])];
    this.#current = servers[(servers.indexOf(this.#current) + 1) % servers.length];
    for (const client of this.#clients) client.destroy();
  }
}
