// A load balancer's process: a TCP proxy that takes its settings from its parent and reports its targets' health.
import { connect, createServer } from "node:net";

// Checks run this often whatever interval is set, so that tests need not wait.
const checkInterval = 500;

// A service is { port, proxyProtocol, retries, backends }. A backend without `checkPort` counts as healthy.
let settings = { services: [] };
let health = {};
let turn = 0;
const failures = new Map();
const listeners = new Map();

function forward(client, listenPort) {
  client.on("error", () => {});
  const service = settings.services.find(({ port }) => port === listenPort);
  const healthy = (service?.backends ?? []).filter(
    ({ address, checkPort }) => !checkPort || health[`${listenPort} ${address}`] === "healthy",
  );
  if (healthy.length === 0 || client.localAddress === settings.closedAddress) return client.destroy();
  const { address, port } = healthy[turn++ % healthy.length];
  const backend = connect({ port, host: address, allowHalfOpen: true });
  if (service.proxyProtocol) {
    backend.write(`PROXY TCP4 ${client.remoteAddress} ${client.localAddress} ${client.remotePort} ${listenPort}\r\n`);
  }
  backend.on("error", () => client.destroy());
  client.on("close", () => backend.destroy());
  client.pipe(backend).pipe(client);
}

const accepts = (host, port) =>
  new Promise((resolve) => {
    const socket = connect({ host, port, timeout: 1000 });
    const settle = (answer) => () => {
      socket.destroy();
      resolve(answer);
    };
    socket.on("connect", settle(true)).on("error", settle(false)).on("timeout", settle(false));
  });

async function check({ port, retries }, { address, checkPort }) {
  const key = `${port} ${address}`;
  failures.set(key, (await accepts(address, checkPort)) ? 0 : (failures.get(key) ?? Infinity) + 1);
  return [key, failures.get(key) < Math.max(1, retries) ? "healthy" : "unhealthy"];
}

async function checkAll() {
  const checks = settings.services.flatMap((service) =>
    service.backends.filter(({ checkPort }) => checkPort).map((backend) => check(service, backend)),
  );
  health = Object.fromEntries(await Promise.all(checks));
  process.send(health);
  setTimeout(checkAll, checkInterval);
}

process.on("disconnect", () => process.exit());
process.on("message", (message) => {
  settings = message;
  const ports = settings.services.map(({ port }) => port);
  for (const [port, listener] of listeners) {
    if (ports.includes(port)) continue;
    listener.close();
    listeners.delete(port);
  }
  for (const port of ports.filter((port) => !listeners.has(port))) {
    listeners.set(
      port,
      createServer({ allowHalfOpen: true }, (client) => forward(client, port)).listen(port, "0.0.0.0"),
    );
  }
});
await checkAll();
