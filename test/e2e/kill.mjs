import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "./hosts.mjs";
import { failed, succeeded } from "./project.mjs";

/** A process or thread may end between being listed and being read or signalled. */
function unlessGone(work) {
  try {
    return work();
  } catch (error) {
    if (error.code !== "ENOENT" && error.code !== "ESRCH") throw error;
  }
}

function family(pid) {
  const lists = globSync(`/proc/${pid}/task/*/children`).map((file) => unlessGone(() => readFileSync(file, "utf8")));
  return [pid, ...lists.join(" ").split(" ").filter(Boolean).flatMap(family)];
}

const signal = (pids, name) => pids.forEach((pid) => unlessGone(() => process.kill(Number(pid), name)));

/** The file backend rewrites a file beside its state in place, and cannot read a stack that was killed in that moment. */
async function freezeBetweenWrites({ folder }, { pid }) {
  const file = join(fileURLToPath(process.env.PULUMI_BACKEND_URL), ".pulumi/stacks", basename(folder), "test.json");
  await eventually("a whole file", async () => {
    signal([pid], "SIGSTOP");
    await sleep(20);
    try {
      return [file, `${file}.attrs`].every((path) => JSON.parse(readFileSync(path, "utf8")));
    } catch (error) {
      signal([pid], "SIGCONT");
      if (!(error instanceof SyntaxError)) throw error;
    }
  });
}

/** Pulls the plug on a running `up` and all below it. Providers have process groups of their own. */
export async function killUp(project, up) {
  await freezeBetweenWrites(project, up);
  signal(family(up.pid), "SIGKILL");
  failed(await up.ended);
  // The file backend's lock outlives its holder. This is the step that Pulumi asks for.
  succeeded(await project.pulumi("cancel", "--yes"));
}

export async function killUpWhen(project, what, holds) {
  const up = project.start("up", "--yes", "--skip-preview");
  await eventually(what, holds);
  await killUp(project, up);
}

const commandOf = (pid) => unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " "));

/**
 * Signals a command alone, and asserts that all below it end too. Pulumi takes a first Ctrl-C as the wish to start
 * nothing new. With `project`, the signal is one that gives the engine no time to save and unlock.
 */
export async function interrupt(command, name, { twice, project } = {}) {
  const all = family(command.pid).filter((pid) => !/pulumi-language-nodejs|cmd\/run/.test(project && commandOf(pid)));
  const spared = family(command.pid).filter((pid) => !all.includes(pid));
  if (project) await freezeBetweenWrites(project, command);
  signal([command.pid], name);
  signal([command.pid], "SIGCONT");
  if (twice) {
    await sleep(1000);
    signal([command.pid], name);
  }
  const left = () => all.map(commandOf).filter(Boolean);
  await eventually("", () => left().length === 0, 20).catch(() => {});
  const running = left();
  signal([...all.filter(commandOf), ...spared], "SIGKILL");
  assert.deepEqual(running, [], command.soFar());
  const result = await command.ended;
  if (project) succeeded(await project.pulumi("cancel", "--yes"));
  return result;
}
