import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, info } from "../../diagnostics/diagnostic";
import { listed } from "../../diagnostics/format";
import { revisionOf } from "../../host/install";
import type { Node } from "../../spec/node";
import { installationOf } from "../start";

const MOST_NAMED = 20;

function changeOf(node: Node, before: Node | undefined, pace: string): string | undefined {
  if (before === undefined) return node.survey.adopted ? `Adopted with one restart, ${pace}` : "Joins this pool";
  if (before.survey.nodeName !== node.survey.nodeName) return `Is drained, and joins anew under this name, ${pace}`;
  if (before.version !== node.version) return `Goes to ${node.version} after the servers, ${pace}`;
  if (revisionOf(installationOf(before)) !== revisionOf(installationOf(node))) return `Restarts, ${pace}`;
  const same = isDeepStrictEqual([before.labels, before.taints], [node.labels, node.taints]);
  return same ? undefined : "Gets other labels or taints, with no restart";
}

/** What an update would do to a pool's workers. `ids` also has those that a preview could not settle. */
export function forecastWorkers(
  before: readonly Node[],
  nodes: readonly Node[],
  ids: readonly string[],
  width: number,
): Diagnostic[] {
  const earlier = new Map(before.map((node) => [node.survey.machineId, node]));
  const staying = new Set(nodes.map(({ survey }) => survey.machineId));
  const unsettled = ids.filter((id) => !nodes.some((node) => node.id === id));
  const changes = new Map<string, string[]>();
  const add = (change: string | undefined, name: string): void => {
    if (change !== undefined) changes.set(change, [...(changes.get(change) ?? []), name]);
  };
  for (const node of nodes)
    add(changeOf(node, earlier.get(node.survey.machineId), `${width} at a time`), node.survey.nodeName);
  for (const id of unsettled) if (!before.some((node) => node.id === id)) add("Joins this pool", id);
  for (const { id, survey } of before) {
    if (!staying.has(survey.machineId) && !unsettled.includes(id))
      add(`Is drained and uninstalled, ${width} at a time, unless another pool lists it`, survey.nodeName);
  }
  const lines = [...changes].map(([change, names]) => {
    const more = names.length > MOST_NAMED ? [`${names.length - MOST_NAMED} more`] : [];
    return `${change}: ${listed([...names.slice(0, MOST_NAMED), ...more])}.`;
  });
  return lines.length === 0 ? [] : [info("cluster/plan", lines.join("\n"), "None is needed.")];
}
