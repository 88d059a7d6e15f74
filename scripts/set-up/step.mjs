import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { cache, repository, toolsBin } from "../../test/lab/paths.mjs";

/** Standard output is left to the caller: `lab up` prints only JSON there. */
export const say = (text) => process.stderr.write(`set-up: ${text}\n`);

export const toolsPath = () => [toolsBin, process.env.PATH, "/usr/sbin", "/sbin"].join(delimiter);

export const onPath = (program) =>
  toolsPath()
    .split(delimiter)
    .some((folder) => existsSync(join(folder, program)));

/** Runs a program quietly and returns what it printed, which is shown only if it fails. */
export function run(program, args, env = {}) {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, {
      cwd: repository,
      env: { ...process.env, PATH: toolsPath(), ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const timer = setTimeout(() => child.kill(), 15 * 60_000);
    let output = "";
    child.stdout.on("data", (chunk) => (output += chunk));
    child.stderr.on("data", (chunk) => (output += chunk));
    child.on("error", reject);
    child.on("close", (status, signal) => {
      clearTimeout(timer);
      if (status === 0) resolve(output);
      else reject(new Error(`${program} ${args.join(" ")} ended with ${status ?? signal}\n${output.slice(-4000)}`));
    });
  });
}

/** Does the work unless it was finished before with the same recipe. */
export async function once(name, recipe, description, work) {
  const stamp = join(cache, `${name}.stamp`);
  const wanted = JSON.stringify(recipe);
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
  mkdirSync(cache, { recursive: true });
  say(`${description} (once, into .lab/)`);
  const started = Date.now();
  await work();
  writeFileSync(stamp, wanted);
  say(`${name} ready after ${Math.round((Date.now() - started) / 1000)} s`);
}
