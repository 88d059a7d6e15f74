// A login, its catalogue, and requests with its token, with gophercloud's errors.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { loginBody } from "./auth.mjs";

const roots = { network: "v2.0/", image: "v2/", "load-balancer": "v2.0/" };
const withSlash = (url) => url.replace(/\/?$/, "/");

function inGoWords({ code, address, port, message }) {
  if (/SELF_SIGNED|UNABLE_TO_(VERIFY|GET)|CERT_SIGNATURE/.test(code)) {
    return "tls: failed to verify certificate: x509: certificate signed by unknown authority";
  }
  return code === "ECONNREFUSED" ? `dial tcp ${address}:${port}: connect: connection refused` : message;
}

export function refuseOutsiders(url) {
  if (!/^https?:\/\/(localhost|127(\.\d{1,3}){3}|192\.168\.178\.1)(:\d+)?(\/|$)/.test(url)) {
    throw new Error(`a stand-in dials only loopback and the lab's OpenStack, and not "${url}"`);
  }
}

export class Session {
  #settings;
  #login;

  /** Takes `{ auth, ca, insecure, agent, endpointType, reauthenticates }`. */
  constructor(settings) {
    refuseOutsiders(settings.auth.auth_url);
    this.#settings = settings;
  }

  async #send(method, url, body, headers) {
    refuseOutsiders(url);
    const { ca, insecure, agent } = this.#settings;
    let response, content;
    try {
      const request = (url.startsWith("https") ? https : http).request(url, {
        ...{ method, ca, rejectUnauthorized: !insecure, signal: AbortSignal.timeout(120_000) },
        headers: { accept: "application/json", "content-type": "application/json", "user-agent": agent, ...headers },
      });
      [response] = await once(request.on("error", () => {}).end(body && JSON.stringify(body)), "response");
      content = await text(response);
    } catch (error) {
      throw new Error(`${method[0]}${method.slice(1).toLowerCase()} "${url}": ${inGoWords(error)}`);
    }
    const status = response.statusCode;
    if (status <= 300) return { headers: response.headers, content: content && JSON.parse(content) };
    const expected = { GET: "200", POST: "201 202", PUT: "200 201 202", DELETE: "202 204" }[method];
    const message = `Expected HTTP response code [${expected}] when accessing [${method} ${url}], but got ${status} instead: ${content.trim()}`;
    throw Object.assign(new Error(message), { status });
  }

  async #authenticate() {
    const { auth } = this.#settings;
    let url = withSlash(auth.auth_url);
    if (!url.endsWith("/v3/")) {
      const { versions } = (await this.#send("GET", url)).content;
      url = withSlash(versions.values.find(({ id }) => id.startsWith("v3")).links[0].href);
    }
    const { headers, content } = await this.#send("POST", `${url}auth/tokens`, loginBody(auth));
    return { id: headers["x-subject-token"], catalog: content.token.catalog ?? [] };
  }

  /** A refusal is remembered, so a wrong password costs one login. */
  logIn = () => (this.#login ??= this.#authenticate());

  /** Without a region, the first endpoint is taken. */
  async endpoint(type, region) {
    const wanted = this.#settings.endpointType || "public";
    if (!["public", "internal", "admin"].includes(wanted))
      throw new Error(`Unexpected availability in endpoint query: ${wanted}`);
    const found = (await this.logIn()).catalog
      .filter((service) => service.type === type)
      .flatMap(({ endpoints }) => endpoints)
      .find((endpoint) => endpoint.interface === wanted && (!region || endpoint.region === region));
    if (!found) throw new Error("No suitable endpoint could be found in the service catalog.");
    return withSlash(found.url) + (roots[type] ?? "");
  }

  /** Returns a function that sends requests to one service. A list comes back with all its pages. */
  async service(type, region) {
    const root = await this.endpoint(type, region);
    return async (method, path, body, headers) => {
      const content = await this.#authorized(method, root + path, body, headers);
      const [key] = Object.keys(content);
      for (let page = content; page.next ?? page[`${key}_links`];) {
        const next = page.next ? root + page.next.replace("/v2/", "") : page[`${key}_links`][0].href;
        page = await this.#authorized(method, next, body, headers);
        content[key].push(...page[key]);
      }
      return content;
    };
  }

  async #authorized(method, url, body, headers) {
    const send = async (login) =>
      (await this.#send(method, url, body, { "x-auth-token": (await login).id, ...headers })).content;
    const login = this.logIn();
    return send(login).catch(async (error) => {
      if (error.status !== 401 || !this.#settings.reauthenticates) throw error;
      // A failed renewal leaves the old token in place, so each later request tries again.
      this.#login = Promise.resolve(
        await this.#authenticate().catch((again) => {
          throw new Error(`Unable to re-authenticate: ${error.message}: ${again.message}`);
        }),
      );
      return send(this.#login);
    });
  }
}
