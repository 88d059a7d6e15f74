// The stand-in for k3s and RKE2. docs/development/lab-distributions.md says what it judges and where it differs from upstream.
import { fatal } from "./log.mjs";
import { program } from "./program.mjs";

const [command, ...args] = process.argv.slice(3);
process.on("uncaughtException", (error) => fatal(error.message));

if (["server", "agent"].includes(command)) {
  const { runService } = await import("./service.mjs");
  await runService(command, args);
} else {
  // As upstream, this takes the arguments out of the list of processes.
  process.title = `${program} ${command}`;
  const { subcommands } = await import(`./commands/${command}.mjs`);
  const [name, ...rest] = args;
  try {
    if (!Object.hasOwn(subcommands, name))
      throw new Error(`the stand-in's ${command} has only ${Object.keys(subcommands)}`);
    await subcommands[name](rest);
  } catch (error) {
    fatal(`Error: ${error.message}`);
  }
}
