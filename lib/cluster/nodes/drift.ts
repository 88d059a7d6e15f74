import { computeRevision } from "../../host/install";
import { reportRegistrationScript } from "../../host/kubectl";
import { isExpiring, observeScript, parseServiceState, type ServiceState } from "../../host/observe";
import { joinScripts, type Script } from "../../host/shell";
import type { Node } from "../../spec/state/node";
import { rawGetCommand } from "../kubernetes/kubectl";
import { CORDONED, getMachineAnnotation, isCordonedByUs, MACHINE, type NodeObject } from "../kubernetes/node-object";
import { readReport, type Run } from "../run";
import { buildInstallation, getLayout } from "./installation";

/** A kubelet registers only when it starts, and a Node that it has recreated has none of our labels. */
export const registrationScript = (node: Node): Script =>
  reportRegistrationScript(rawGetCommand(node, `/api/v1/nodes/${node.survey.nodeName}`), CORDONED, MACHINE);

/** What `registrationScript` reports of this Node. */
export function describeRegistration(object: NodeObject | undefined): string | undefined {
  if (object === undefined) return "none";
  if (isCordonedByUs(object)) return "cordoned";
  return getMachineAnnotation(object) === undefined ? "bare" : undefined;
}

/** Describes how an installed node was changed outside the program, if it was. */
export function describeDrift(node: Node, registration: string | undefined, state: ServiceState): string | undefined {
  if (!state.active) return "its service is not running";
  if (state.revision === undefined) {
    const other = state.binaryVersion !== undefined && state.binaryVersion !== (state.version ?? node.version);
    return other
      ? `its binary is ${state.binaryVersion}`
      : `its binary, config${node.setup?.files.length ? ", files" : ""} or unit was changed`;
  }
  if (registration === "none") return "its Node was deleted";
  if (isExpiring(state.expires)) return `its certificates end on ${state.expires?.slice(0, 10)}`;
  if (registration === "cordoned") return "a drain that did not end has left it cordoned";
  return registration ? "its Node was made anew, without its labels" : undefined;
}

export function describeWorkerDrift(
  node: Node,
  registration: string | undefined,
  state: ServiceState,
): string | undefined {
  const current = state.revision === computeRevision(buildInstallation(node));
  return describeDrift(node, registration, state) ?? (current ? undefined : "it runs with other settings");
}

/** Reads the Node through the worker's own credentials, since a refresh may not know the servers. */
export async function findWorkerDrift(run: Run, node: Node): Promise<string | undefined> {
  const script = joinScripts(observeScript(getLayout(node)), registrationScript(node));
  const report = await readReport(run, node, { name: "look at the service", script });
  return describeWorkerDrift(node, report.one("registration"), parseServiceState(report));
}
