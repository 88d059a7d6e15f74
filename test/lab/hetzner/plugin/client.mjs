import { setTimeout as sleep } from "node:timers/promises";

const passing = ["rate_limit_exceeded", "conflict", "timeout", 502, 504];

/** Tries again while `worthRetrying` says so, as the provider does, but with shorter pauses. */
export async function retry(tries, worthRetrying, attempt) {
  for (let tried = 1; ; tried++) {
    try {
      return await attempt();
    } catch (error) {
      if (tried >= tries || !worthRetrying(error)) throw error;
      await sleep(1000);
    }
  }
}

export class Client {
  #token;
  #endpoint;

  constructor(token, endpoint) {
    this.#token = token;
    this.#endpoint = endpoint.replace(/\/+$/, "");
  }

  async #once(method, path, body) {
    const response = await fetch(this.#endpoint + path, {
      method,
      headers: { authorization: `Bearer ${this.#token}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(120_000),
    }).catch((error) => {
      throw new Error(`${method} "${this.#endpoint}${path}": ${error.cause?.message ?? error.message}`);
    });
    const content = await response.json().catch(() => ({}));
    if (response.ok) return content;
    if (!content.error) {
      throw Object.assign(new Error(`hcloud: server responded with status code ${response.status}`), {
        code: response.status,
      });
    }
    const { code, message, details } = content.error;
    const fields = (details?.fields ?? [])
      .filter((field) => field.messages)
      .map((field) => ` [${field.name} => ${field.messages}]`);
    throw Object.assign(new Error(`${message} (${code})${fields.join("")}`), { code });
  }

  send = (method, path, body) =>
    retry(
      6,
      ({ code }) => passing.includes(code),
      () => this.#once(method, path, body),
    );

  create = async (kind, body) => (await this.send("POST", `/${kind}`, body))[kind.slice(0, -1)];
  act = (kind, id, command, body = {}) => this.send("POST", `/${kind}/${id}/actions/${command}`, body);
  update = (kind, id, { name, labels = {} }) => this.send("PUT", `/${kind}/${id}`, { name, labels });
  remove = (kind, id) => this.send("DELETE", `/${kind}/${id}`);

  /** By id, else by name. Undefined if there is none. */
  async find(kind, idOrName, filter = {}) {
    if (!/^\d+$/.test(idOrName)) {
      return (await this.send("GET", `/${kind}?${new URLSearchParams({ name: idOrName, ...filter })}`))[kind][0];
    }
    try {
      return (await this.send("GET", `/${kind}/${idOrName}`))[kind.slice(0, -1)];
    } catch (error) {
      if (error.code !== "not_found") throw error;
    }
  }
}
