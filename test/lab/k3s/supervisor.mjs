// The routes through which nodes join. In k3s the API server is behind everything else on the same port.
import { Agent, createServer, request } from "node:https";
import { pipeline } from "node:stream";
import { sharedFiles } from "./certificates.mjs";
import { listen } from "./http.mjs";
import { hostPort } from "./identity.mjs";
import { acceptsNodePassword } from "./node-password.mjs";
import { apiServerPort, isRke2, program, route, supervisorPort } from "./program.mjs";

const refusal = (status, message) => Object.assign(new Error(message), { refusedWith: status });

function routesOf({ api, certificates, clustered, config, critical, etcd }) {
  const ifClustered = (answer) => () => (clustered ? answer() : Promise.reject(refusal(400, "etcd disabled")));
  const servers = ["server"];
  const nodes = ["server", "node"];
  return {
    "/ping": { answer: () => "pong" },
    "/cacerts": { answer: () => certificates.read("server-ca.crt") },
    [route("config")]: { users: nodes, answer: () => ({ critical, network: config.network }) },
    [route("server-bootstrap")]: {
      users: servers,
      answer: ifClustered(() => Object.fromEntries(sharedFiles.map((file) => [file, certificates.read(file)]))),
    },
    "/db/info": { users: servers, answer: ifClustered(async () => ({ members: await etcd.members() })) },
    [route("apiservers")]: {
      users: nodes,
      async answer() {
        const { items } = await api.get("/api/v1/nodes?labelSelector=node-role.kubernetes.io/control-plane");
        return items.map(({ status }) => hostPort(status.addresses[0].address, config["https-listen-port"]));
      },
    },
    [route("client-kubelet.crt")]: {
      users: nodes,
      async answer({ [`${program}-node-name`]: name, [`${program}-node-password`]: password }) {
        if (!name || !password) throw refusal(400, "node name or password not set");
        if (await acceptsNodePassword(api, name, password)) return certificates.issueForNode(name);
        throw refusal(403, `unable to verify password for node ${name}: hash does not match`);
      },
    },
  };
}

function reply(response, status, content) {
  const plain = typeof content === "string";
  response.writeHead(status, { "content-type": plain ? "text/plain" : "application/json" });
  response.end(plain ? content : JSON.stringify(content));
}

const refuse = (response, code, message) =>
  reply(response, code, { kind: "Status", apiVersion: "v1", metadata: {}, status: "Failure", message, code });

/** Upstream calls its API server in-process. Here a client's certificate is passed on as a front proxy's headers. */
function proxyTo({ certificates, config }) {
  const ca = certificates.read("server-ca.crt");
  const proxyCertificate = certificates.keep("client-auth-proxy", "request-header-ca", "/CN=system:auth-proxy");
  const vouching = new Agent({ ca, ...proxyCertificate, keepAlive: true });
  const plain = new Agent({ ca, keepAlive: true });
  return (incoming, response) => {
    const headers = Object.fromEntries(
      Object.entries(incoming.headers).filter(([name]) => !/^(x-remote-|host$)/.test(name)),
    );
    const subject = incoming.socket.authorized && incoming.socket.getPeerCertificate().subject;
    if (subject) Object.assign(headers, { "x-remote-user": subject.CN, "x-remote-group": subject.O ?? [] });
    const { method, url: path } = incoming;
    const agent = subject ? vouching : plain;
    const outgoing = request({ host: "127.0.0.1", port: apiServerPort(config), method, path, headers, agent });
    outgoing.on("response", (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      pipeline(answer, response, () => {});
    });
    outgoing.on("error", () =>
      response.headersSent ? response.destroy() : refuse(response, 503, "apiserver not ready"),
    );
    response.on("close", () => response.writableFinished || outgoing.destroy());
    incoming.pipe(outgoing);
  };
}

export async function startSupervisor(server, serving) {
  const { certificates, config, passwords } = server;
  const routes = routesOf(server);
  const proxy = proxyTo(server);
  const basic = (user) => `Basic ${Buffer.from(`${user}:${passwords[user]}`).toString("base64")}`;
  const tls = {
    key: serving.key,
    cert: serving.cert,
    ca: certificates.read("client-ca.crt"),
    requestCert: true,
    rejectUnauthorized: false,
    keepAliveTimeout: 60_000,
  };
  const listener = createServer(tls, async (incoming, response) => {
    if (!Object.hasOwn(routes, incoming.url)) {
      if (isRke2) return reply(response, 404, "404 page not found\n");
      return server.apiIsReady ? proxy(incoming, response) : refuse(response, 503, "apiserver not ready");
    }
    const { users, answer } = routes[incoming.url];
    if (users && !users.map(basic).includes(incoming.headers.authorization))
      return refuse(response, 401, "not authorized");
    try {
      reply(response, 200, await answer(incoming.headers));
    } catch (error) {
      refuse(response, error.refusedWith ?? 503, error.message);
    }
  });
  await listen(listener, supervisorPort(config), config["bind-address"]);
}
