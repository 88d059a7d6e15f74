import { isExpiring, observeScript, parseState, type ServiceState } from "../host/observe";
import { Report } from "../host/report";
import { revisionOf } from "../host/install";
import { type Script, sh } from "../host/shell";
import type { Node } from "../spec/node";
import { askCommand } from "./kubectl";
import { CORDONED, MACHINE } from "./node-object";
import { reach, type Run } from "./run";
import { layoutOf } from "./staging";
import { installationOf } from "./start";

/** A kubelet registers only when it starts, and a Node that it has made anew has none of our labels. */
export const registrationScript = (node: Node): Script =>
  sh`case $(${askCommand(node, `/api/v1/nodes/${node.survey.nodeName}`)} 2>&1 || true) in
*${JSON.stringify(CORDONED)}*) echo 'registration cordoned' ;;
*${MACHINE}*) ;;
'{'*) echo 'registration bare' ;;
*NotFound*) echo 'registration none' ;;
esac`;

export const isUnregistered = (report: Report): boolean => report.one("registration") === "none";

/** What has happened to an installed node behind the program's back, from what it reported. */
export function driftOf(node: Node, report: Report, state: ServiceState): string | undefined {
  if (!state.active) return "its service is not running";
  if (state.revision === undefined) {
    const other = state.binaryVersion !== undefined && state.binaryVersion !== (state.version ?? node.version);
    return other
      ? `its binary is ${state.binaryVersion}`
      : `its binary, config${node.setup?.files.length ? ", files" : ""} or unit was changed`;
  }
  if (isUnregistered(report)) return "its Node was deleted";
  if (isExpiring(state.expires)) return `its certificates end on ${state.expires?.slice(0, 10)}`;
  if (report.one("registration") === "cordoned") return "a drain that did not end has left it cordoned";
  return report.has("registration") ? "its Node was made anew, without its labels" : undefined;
}

/** A worker is asked about its own Node, since a refresh may not know the servers. */
export async function driftOfWorker(run: Run, node: Node): Promise<string | undefined> {
  const script = sh`${[observeScript(layoutOf(node)), registrationScript(node)]}`;
  const report = new Report(await (await reach(run, node)).run({ name: "look at the service", script }));
  const state = parseState(report);
  const current = state.revision === revisionOf(installationOf(node));
  return driftOf(node, report, state) ?? (current ? undefined : "it runs with other settings");
}
