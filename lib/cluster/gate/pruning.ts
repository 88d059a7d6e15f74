import { deferred, type Diagnostic } from "../../diagnostics/diagnostic";
import type { Node } from "../../spec/node";
import type { ListedObject } from "../../spec/objects";
import { consentNameOf } from "../holdings";
import { Kubectl } from "../kubectl";
import { identityOf } from "../manifests";
import { ObjectClient } from "../object-client";
import { describePruning, findChanged, nameSome, planPruning } from "../prune";
import { noAnswer, type Run } from "../run";
import { type GateRequest, mayDial, type Verdict } from "./request";
import type { Settled } from "./settle";

/** Dials only where an object was dropped or changed. */
async function lookAtEdit(
  run: Run,
  request: GateRequest,
  settled: Settled,
  listed: readonly ListedObject[] | undefined,
  servers: readonly Node[],
): Promise<{ readonly dialled: boolean; readonly diagnostics: readonly Diagnostic[] }> {
  const { before, preview } = request;
  if (!before?.memory?.objects || !listed) return { dialled: false, diagnostics: [] };
  const wanted = new Set(listed.map(identityOf));
  const dropped = before.memory.objects.filter((object) => !wanted.has(identityOf(object)));
  const changed = findChanged(before.memory.objects, listed);
  const names = [...dropped, ...changed].map(consentNameOf);
  if (names.length === 0) return { dialled: false, diagnostics: [] };

  const observed = `this preview cannot see what data would go with ${nameSome(names)}.`;
  const unchecked = preview
    ? [{ ...deferred(observed), fix: "None is needed. The update checks before it deletes." }]
    : [];
  // A restore puts other objects in the place of those that are there now.
  if (!mayDial(request, settled) || settled.fresh.includes("restore"))
    return { dialled: false, diagnostics: unchecked };
  const edit = { dropped, changed, wanted, allowDataLoss: settled.cluster.allowDataLoss ?? [] };
  const members = before.nodes.map(
    (old) => servers.find(({ survey }) => survey.machineId === old.survey.machineId) ?? old,
  );
  // This may be the run that brings the API back.
  const pruning = await Kubectl.find(run, members)
    .then((kubectl) => planPruning(new ObjectClient(kubectl), edit))
    .catch(noAnswer);
  if (!pruning) return { dialled: true, diagnostics: unchecked };
  return { dialled: true, diagnostics: [...pruning.risks, ...(preview ? describePruning(pruning) : [])] };
}

/**
 * What becomes of the objects that the last run's program listed. A preview calls no `delete`, so only the gate can speak
 * for an add-on that has left. Each deletion checks again.
 */
export async function checkPruning(
  run: Run,
  request: GateRequest,
  settled: Settled,
  listed: readonly ListedObject[] | undefined,
  servers: readonly Node[],
): Promise<Pick<Verdict, "memory" | "checkedObjects" | "dialled" | "diagnostics">> {
  const remembered = request.before?.memory?.objects ?? [];
  const objects = listed ?? remembered;
  return {
    ...(await lookAtEdit(run, request, settled, listed, servers)),
    memory: objects.length > 0 ? { objects: [...objects] } : undefined,
    checkedObjects: listed && remembered.map(identityOf),
  };
}
