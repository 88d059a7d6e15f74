// A load balancer's process: a TCP proxy that takes its settings from its parent and reports its targets' health.
import { connect, createServer } from "node:net";

// Checks run this often whatever interval is set, so that tests need not wait.
const checkInterval = 500;

let settings = { services: [], backends: [] };
let health = {};
let turn = 0;
const failures = new Map();
const listeners = new Map();

function forward(client, listenPort) {
  client.on("error", () => {});
  const service = settings.services.find(({ listen_port }) => listen_port === listenPort);
  const healthy = settings.backends.filter((address) => health[`${listenPort} ${address}`] === "healthy");
  if (!service || healthy.length === 0 || client.localAddress === settings.closedAddress) return client.destroy();
  const backend = connect({
    port: service.destination_port,
    host: healthy[turn++ % healthy.length],
    allowHalfOpen: true,
  });
  if (service.proxyprotocol) {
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

async function check({ listen_port, health_check }, address) {
  const key = `${listen_port} ${address}`;
  failures.set(key, (await accepts(address, health_check.port)) ? 0 : (failures.get(key) ?? Infinity) + 1);
  return [key, failures.get(key) < Math.max(1, health_check.retries) ? "healthy" : "unhealthy"];
}

async function checkAll() {
  const checks = settings.services.flatMap((service) => settings.backends.map((address) => check(service, address)));
  health = Object.fromEntries(await Promise.all(checks));
  process.send(health);
  setTimeout(checkAll, checkInterval);
}

process.on("disconnect", () => process.exit());
process.on("message", (message) => {
  settings = message;
  const ports = settings.services.map(({ listen_port }) => listen_port);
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
