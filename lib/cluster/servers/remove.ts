import { DiagnosticError, error } from "../../diagnostics/diagnostic";
import { distributions } from "../../distributions";
import { preventRestart } from "../../host/uninstall";
import type { Node } from "../../spec/node";
import type { ClusterApi } from "../api";
import { drain } from "../drain";
import type { NodeObject } from "../node-object";
import { reach, type Run, whereOf } from "../run";
import { layoutOf, uninstall } from "../staging";
import type { Seen } from "./observe";

/** Uninstalling removes no etcd member. A live server leaves etcd while it still runs, since its vote may be needed. */
export async function removeServer(
  run: Run,
  api: ClusterApi,
  { node, name, reachable }: Seen,
  alive: boolean,
): Promise<void> {
  const object = await api.node(name);
  if (object) await drain(run, api, node, object);
  if (object && alive) await leaveEtcd(run, api, node, object);
  if (reachable) await uninstall(run, node);
  // For a dead server, deleting the Node is what removes the member.
  await api.forget(node, name);
}

async function leaveEtcd(run: Run, api: ClusterApi, node: Node, { metadata }: NodeObject): Promise<void> {
  const { name, annotations } = metadata;
  const { name: member, remove, removed } = distributions[node.distribution].etcdMembership;
  run.progress(`${name}: waiting for it to leave etcd`);
  await (
    await reach(run, node)
  ).run({ name: "keep the server from restarting", script: preventRestart(layoutOf(node)) });
  // A server that left once and came back still has the old confirmation, which upstream would take for this one.
  if (member in annotations || !(removed in annotations)) {
    const words = ["annotate", "--overwrite", "node", name, `${remove}=true`, `${removed}-`];
    await (await api.kubectl()).run(`ask ${name} to leave etcd`, words);
  }
  // The watch's cache may be a moment behind, so the confirmation that was there before does not count.
  const stale = member in annotations ? annotations[removed] : undefined;
  const hasLeft = (object: NodeObject): boolean => (object.metadata.annotations[removed] ?? stale) !== stale;
  const last = await api.watch.until(name, node.timeouts.ready, hasLeft);
  if (last === undefined || hasLeft(last)) return;
  const observed = `Server ${name} did not leave etcd within ${node.timeouts.ready} s. It was left running.`;
  throw new DiagnosticError(
    error("cluster/no-quorum", observed, "See the servers' journals for why, then run again.", whereOf(node)),
  );
}
