import { spawn } from "node:child_process";
import { once } from "node:events";
import { exitStatus } from "../../test/lab/command.mjs";
import { repository } from "../../test/lab/paths.mjs";

/** Runs a command and returns its status. With `collect`, its output is printed in one piece when it has ended. */
export async function runJob(title, [program, ...args], { env, collect = false } = {}) {
  const started = Date.now();
  const child = spawn(program, args, {
    cwd: repository,
    env: { ...process.env, ...env },
    stdio: collect ? ["ignore", "pipe", "pipe"] : "inherit",
    timeout: 30 * 60_000,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream?.setEncoding("utf8").on("data", (text) => (output += text));
  const terminate = () => child.kill();
  process.on("SIGTERM", terminate);
  const status = exitStatus(...(await once(child, "close")));
  process.off("SIGTERM", terminate);
  console.log(`\n${title} took ${Math.round((Date.now() - started) / 1000)} s\n${output}`);
  return status;
}
