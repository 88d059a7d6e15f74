import { globSync, readFileSync } from "node:fs";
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

/** Pulls the plug on a running `up` and all below it. Providers have process groups of their own. */
export async function killUp(project, up) {
  for (const pid of family(up.pid)) unlessGone(() => process.kill(Number(pid), "SIGKILL"));
  failed(await up.ended);
  // The file backend's lock outlives its holder. This is the step that Pulumi asks for.
  succeeded(await project.pulumi("cancel", "--yes"));
}

export async function killUpWhen(project, what, holds) {
  const up = project.start("up", "--yes", "--skip-preview");
  await eventually(what, holds);
  await killUp(project, up);
}
