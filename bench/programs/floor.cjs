// The engine's floor: the library's resources by number and dependencies, with no inputs and nothing to do.
const pulumi = require("@pulumi/pulumi");
const { servers, workers } = require("./settings.json");

// pulumi.dynamic.Resource would serialize this anew for each resource, and so raise the floor.
const __provider = 'exports.handler = () => ({ create: async () => ({ id: "nothing", outs: {} }) });';

const idle = (parent, kind, name, dependsOn) =>
  new pulumi.CustomResource(`pulumi-nodejs:dynamic/floor:${kind}`, name, { __provider }, { parent, dependsOn });

const home = new pulumi.ComponentResource("floor:index:ControlPlane", "home");
const gate = idle(home, "Preflight", "home", []);
const hosts = servers.map((host) => idle(home, "Host", `home/${host}`, [gate]));
const quorum = idle(home, "Quorum", "home", [gate, ...hosts]);
idle(home, "Readiness", "home", [gate, quorum]);

const pool = new pulumi.ComponentResource("floor:index:WorkerPool", "general");
const poolGate = idle(pool, "Preflight", "general", [gate]);
const agents = workers.map((host) =>
  idle(pool, "Agent", `general/${host}`, [poolGate, idle(pool, "Host", `general/${host}`, [poolGate]), quorum]),
);
idle(pool, "Readiness", "general", [gate, poolGate, quorum, ...agents]);
