// The stand-in for k3s and RKE2. docs/lab-distributions.md says what it judges and where it differs from upstream.
import { fatal } from "./log.mjs";

const [command, ...args] = process.argv.slice(3);
process.on("uncaughtException", (error) => fatal(error.message));

const { runService } = await import("./service.mjs");
await runService(command, args);
