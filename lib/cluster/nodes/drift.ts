import { computeRevision } from "../../host/install";
import { reportRegistrationScript } from "../../host/kubectl";
import { isExpiring, observeScript, parseServiceState, type ServiceState } from "../../host/observe";
import type { Report } from "../../host/report";
import { joinScripts, type Script } from "../../host/shell";
import type { Node } from "../../spec/state/node";
import { parseJson } from "../../util/values";
import { rawGetCommand } from "../kubernetes/kubectl";
import { getMachineAnnotation, isCordonedByUs, type NodeObject, nodeObject } from "../kubernetes/node-object";
import { readReport, type Run } from "../run";
import { buildInstallation, getLayout } from "./installation";

/** What is wrong with a node's Node. A kubelet registers only when it starts, and then makes a "bare" one, without our labels. */
export type RegistrationFault = "missing" | "cordoned" | "bare";

export const registrationScript = (node: Node): Script =>
  reportRegistrationScript(rawGetCommand(node, `/api/v1/nodes/${node.survey.nodeName}`));

export function findRegistrationFault(object: NodeObject | undefined): RegistrationFault | undefined {
  if (object === undefined) return "missing";
  if (isCordonedByUs(object)) return "cordoned";
  return getMachineAnnotation(object) === undefined ? "bare" : undefined;
}

/** Reads what `registrationScript` has reported. An API that does not answer shows no fault. */
export function parseRegistrationFault(report: Report): RegistrationFault | undefined {
  const text = report.one("registration") ?? "";
  if (text === "none") return "missing";
  const { data } = nodeObject.safeParse(parseJson(text));
  return data && findRegistrationFault(data);
}

/** Describes how an installed node was changed outside the program, if it was. */
export function describeDrift(
  node: Node,
  registration: RegistrationFault | undefined,
  state: ServiceState,
): string | undefined {
  if (!state.active) return "its service is not running";
  if (state.revision === undefined) {
    const other = state.binaryVersion !== undefined && state.binaryVersion !== (state.version ?? node.version);
    return other
      ? `its binary is ${state.binaryVersion}`
      : `its binary, config${node.setup?.files.length ? ", files" : ""} or unit was changed`;
  }
  if (registration === "missing") return "its Node was deleted";
  if (isExpiring(state.expires)) return `its certificates end on ${state.expires?.slice(0, 10)}`;
  if (registration === "cordoned") return "a drain that did not end has left it cordoned";
  return registration ? "its Node was made anew, without its labels" : undefined;
}

export function describeWorkerDrift(
  node: Node,
  registration: RegistrationFault | undefined,
  state: ServiceState,
): string | undefined {
  const current = state.revision === computeRevision(buildInstallation(node));
  return describeDrift(node, registration, state) ?? (current ? undefined : "it runs with other settings");
}

/** Reads the Node through the worker's own credentials, since a refresh may not know the servers. */
export async function findWorkerDrift(run: Run, node: Node): Promise<string | undefined> {
  const script = joinScripts(observeScript(getLayout(node)), registrationScript(node));
  const report = await readReport(run, node, { name: "look at the service", script });
  return describeWorkerDrift(node, parseRegistrationFault(report), parseServiceState(report));
}
