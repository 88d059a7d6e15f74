// The k3s stand-in. docs/lab-distributions.md says what it judges and where it differs from upstream.
import { existsSync, readFileSync } from "node:fs";
import { runAgent } from "./agent.mjs";
import { stopChildren } from "./children.mjs";
import { readConfig } from "./config.mjs";
import { fatal, info } from "./log.mjs";
import { runServer } from "./server.mjs";

const [version, command, ...args] = process.argv.slice(2);
process.title = `k3s-${command}`;
process.on("uncaughtException", (error) => fatal(error.message));
for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stopChildren().then(() => process.exit(0)));

function requireMemoryCgroup() {
  const controllers = "/sys/fs/cgroup/cgroup.controllers";
  if (existsSync(controllers) && !readFileSync(controllers, "utf8").includes("memory")) {
    fatal("failed to find memory cgroup (v2)");
  }
}

const config = readConfig(command, args);
info(`Starting k3s ${command === "agent" ? "agent " : ""}${version} (00000000)`);
if (!config["disable-agent"]) requireMemoryCgroup();
await (command === "server" ? runServer : runAgent)(config, version);
