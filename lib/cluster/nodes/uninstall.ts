import { type Diagnostic, warning } from "../../diagnostics/diagnostic";
import { record } from "../../host/layout";
import { type ClaimState, observeClaimScript, parseClaimState } from "../../host/observe";
import { cleanHostScript, uninstallScript } from "../../host/uninstall";
import type { Node } from "../../spec/state/node";
import { explainHostGone, readReport, type Run, runStep } from "../run";
import { getClaimant, getLayout, locateNode } from "./installation";
import { getTransferLimit } from "./stage";

/** Reads whose the machine is. */
export async function readClaimState(run: Run, node: Node): Promise<ClaimState> {
  const step = { name: "look at the service", script: observeClaimScript(getLayout(node)) };
  return parseClaimState(await readReport(run, node, step));
}

/** Uninstalls the node. The machine stays claimed, and keeps its staged release. */
export async function uninstall(run: Run, node: Node): Promise<void> {
  run.progress(`uninstalling ${node.survey.nodeName}`);
  const script = uninstallScript(getLayout(node), getClaimant(node));
  await runStep(run, node, { name: "uninstall", script, ...getTransferLimit(node) });
}

/** Removes all that we put on the machine. By default an unreachable one is a warning, so the deletion goes on. */
export async function cleanHost(
  run: Run,
  node: Node,
  onFailure = (thrown: unknown): Promise<void> | void => run.report(reportNotCleaned(node, explainHostGone(thrown))),
): Promise<void> {
  run.progress(`cleaning ${node.host}`);
  const script = cleanHostScript(getLayout(node), getClaimant(node));
  await runStep(run, node, { name: "uninstall", script, ...getTransferLimit(node) }).catch(onFailure);
}

export const reportNotCleaned = (node: Node, causes: readonly Diagnostic[]): Diagnostic =>
  warning(
    "host/not-cleaned",
    ["Nothing was removed from the machine.", ...causes.map(({ observed }) => observed)].join("\n"),
    `If the machine comes back, run this on it: sudo ${record.uninstall}`,
    locateNode(node),
  );
