import { Agent, get } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { persist, send } from "./http.mjs";

export class Kubernetes {
  #origin;
  #agent;
  #headers;

  constructor(port, tls, token) {
    this.#headers = token ? { authorization: `Bearer ${token}` } : {};
    this.#origin = `https://127.0.0.1:${port}`;
    this.#agent = new Agent({ ...tls, keepAlive: true });
  }

  #send(method, path, body, type = "application/json") {
    return send(this.#origin + path, {
      method,
      body,
      headers: { ...this.#headers, "content-type": type },
      agent: this.#agent,
    });
  }

  get = (path) => this.#send("GET", path);
  create = (path, object) => this.#send("POST", path, object);
  replace = (path, object) => this.#send("PUT", path, object);
  delete = (path, options) => this.#send("DELETE", path, options);
  patch = (path, patch) => this.#send("PATCH", path, patch, "application/strategic-merge-patch+json");

  /** Like `get`, but undefined for an object that does not exist. */
  find = (path) => this.get(path).catch((error) => (error.status === 404 ? undefined : Promise.reject(error)));

  /** Calls `reconcile` with all items of a collection whenever one changes, and again until it succeeds. */
  control(path, reconcile, onFailure) {
    let running = false;
    let changed = false;
    const wake = async () => {
      changed = true;
      if (running) return;
      running = true;
      while (changed) {
        changed = false;
        await persist(async () => reconcile((await this.get(path)).items), 1000, onFailure);
      }
      running = false;
    };
    const watch = () => {
      const url = `${this.#origin}${path}${path.includes("?") ? "&" : "?"}watch=1&timeoutSeconds=20`;
      get(url, { agent: this.#agent, headers: this.#headers, signal: AbortSignal.timeout(25_000) }, (response) =>
        response.on("data", wake),
      )
        .on("error", () => {})
        .on("close", () => sleep(500).then(watch));
    };
    watch();
  }
}
