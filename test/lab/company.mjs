// What a company has around its clusters: CAs, an OpenID Connect provider, a proxy and an etcd, on the lab's gateway.
import { execFileSync, spawn } from "node:child_process";
import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { succeed } from "./command.mjs";
import { gateway } from "./network.mjs";

export class Company {
  folder = mkdtempSync(join(tmpdir(), "company-"));
  #cleanUps = [];

  /** Returns `cert` and `key` as PEM, and their files. Without an issuer it signs itself. */
  #issue(name, issuer, extensions) {
    const [certFile, keyFile] = ["crt", "key"].map((kind) => join(this.folder, `${name}.${kind}`));
    const args = [
      ..."req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650".split(" "),
      ...["-subj", `/CN=${name}`, "-keyout", keyFile, "-out", certFile],
      ...(issuer ? ["-CA", issuer.certFile, "-CAkey", issuer.keyFile] : []),
      ...extensions.flatMap((extension) => ["-addext", extension]),
    ];
    execFileSync("openssl", args, { stdio: "pipe" });
    return { certFile, keyFile, cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile, "utf8") };
  }

  authority = (name, issuer) =>
    this.#issue(name, issuer, ["basicConstraints=critical,CA:TRUE", "keyUsage=digitalSignature,keyCertSign"]);

  /** For the gateway's address, as a server or as a client. */
  certificate = (name, issuer) =>
    this.#issue(name, issuer, [`subjectAltName=IP:${gateway}`, "extendedKeyUsage=serverAuth,clientAuth"]);

  async #listen(server) {
    await once(server.listen(0, gateway), "listening");
    this.#cleanUps.push(() => server.close().closeAllConnections());
    return server.address().port;
  }

  /** Serves discovery and its key. `token` signs an ID token with these claims. */
  async identityProvider(authority) {
    const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const server = createTlsServer(this.certificate("login", authority), (request, response) => {
      const discovery = { issuer: url, jwks_uri: `${url}/keys`, id_token_signing_alg_values_supported: ["RS256"] };
      const keys = { keys: [{ ...publicKey.export({ format: "jwk" }), alg: "RS256", use: "sig" }] };
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify(request.url === "/keys" ? keys : discovery));
    });
    const port = await this.#listen(server);
    const url = `https://${gateway}:${port}`;
    const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
    const token = (claims) => {
      const text = `${encode({ alg: "RS256" })}.${encode({ iss: url, exp: Math.floor(Date.now() / 1000) + 3600, ...claims })}`;
      return `${text}.${sign("sha256", Buffer.from(text), privateKey).toString("base64url")}`;
    };
    return { url, port, token };
  }

  /** Like a proxy that leads only out of the company, it refuses every lab address. `requests` are what it was asked. */
  async proxy() {
    const requests = [];
    const refuse = ({ url, socket }) => (requests.push(url), socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
    const port = await this.#listen(createServer(refuse).on("connect", refuse));
    return { port, host: `${gateway}:${port}`, requests };
  }

  /** A way to the lab's mirror that no other test shares. `requests` are the names of the files that were fetched. */
  async mirror(origin) {
    const requests = [];
    const server = createServer(async ({ method, url }, response) => {
      if (method === "GET") requests.push(url.split("/").at(-1));
      const answer = await fetch(origin + url);
      const body = Buffer.from(await answer.arrayBuffer());
      response.writeHead(answer.status, { "content-length": body.length }).end(body);
    });
    return { url: `http://${gateway}:${await this.#listen(server)}`, requests };
  }

  /** A real etcd that wants a client certificate. */
  async etcd(authority) {
    const spare = [createServer(), createServer()];
    const [port, peerPort] = await Promise.all(spare.map((server) => this.#listen(server)));
    for (const server of spare) server.close();
    const url = `https://${gateway}:${port}`;
    const [own, client] = ["etcd", "etcd-client"].map((name) => this.certificate(name, authority));
    const args = [
      ...["--data-dir", join(this.folder, "etcd"), "--listen-peer-urls", `http://127.0.0.1:${peerPort}`],
      ...["--listen-client-urls", url, "--advertise-client-urls", url, "--cert-file", own.certFile],
      ...["--key-file", own.keyFile, "--trusted-ca-file", authority.certFile, "--client-cert-auth"],
    ];
    const child = spawn("setpriv", ["--pdeathsig", "KILL", "etcd", ...args], { stdio: "ignore" });
    this.#cleanUps.push(() => child.kill("SIGKILL") && once(child, "exit"));
    const access = ["--endpoints", url, "--cacert", authority.certFile, "--cert", client.certFile];
    const get = (key) => succeed("etcdctl", [...access, "--key", client.keyFile, "get", key]);
    return { url, port, client, get };
  }

  async close() {
    for (const cleanUp of this.#cleanUps) await cleanUp();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
