import { setTimeout as sleep } from "node:timers/promises";
import { DiagnosticError, error } from "../../diagnostics/diagnostic";
import { distributions } from "../../distributions";
import { hasExternalData } from "../../distributions/lineage";
import { preventRestart } from "../../host/uninstall";
import { sameIp } from "../../spec/address";
import type { Node } from "../../spec/node";
import type { ClusterApi } from "../api";
import { drain } from "../drain";
import { addressOfMember, type Member, membersCommand, nodeNameOfMember, parseMembers } from "../etcd";
import { requireConsent } from "../removal";
import { isGone, reach, type Run, whereOf } from "../run";
import { layoutOf, uninstall } from "../staging";
import { observe } from "../start";
import { moveSnapshots } from "./move-snapshots";

const MS_BETWEEN_LOOKS = 500;
const LOOKS_BETWEEN_REQUESTS = 20;

/**
 * Uninstalling removes no etcd member. A live server leaves etcd while it still runs, since its vote may be needed.
 * Its snapshots go to the `receivers` first.
 */
export async function removeServer(
  run: Run,
  api: ClusterApi,
  node: Node,
  reachable: boolean,
  receivers: readonly Node[],
): Promise<void> {
  const { nodeName } = node.survey;
  await requireConsent(run, api, node, nodeName, reachable);
  if (reachable) await moveSnapshots(run, node, receivers);
  const object = await api.node(nodeName);
  if (object) await drain(run, api, node, object);
  if (reachable) {
    // Its schedule may have taken another during the drain.
    await moveSnapshots(run, node, receivers);
    const step = { name: "keep the server from restarting", script: preventRestart(layoutOf(node)) };
    await (await reach(run, node)).run(step);
  }
  if (!hasExternalData(node.config)) await leaveEtcd(run, api, node);
  if (reachable) await uninstall(run, node);
  await api.forget(node, nodeName);
}

/** Two members cannot share a name or an address, so one of the two is no member. */
export const isNamesake = (one: Node, other: Node): boolean =>
  one.survey.nodeName === other.survey.nodeName || one.survey.address === other.survey.address;

/** A server may have joined in a run that was killed, and have left the program before state knew that it had. */
export async function removeIfMember(run: Run, api: ClusterApi, node: Node): Promise<void> {
  const state = await observe(run, node).catch((thrown: unknown) => {
    if (!isGone(thrown)) throw thrown;
  });
  const ours = state?.machineId === node.survey.machineId && state.nodeName !== undefined;
  if (!ours) return;
  const member = state.datastore && !api.servers.some((server) => isNamesake(server, node));
  if (member) return removeServer(run, api, node, true, api.servers);
  // A restore leaves the old servers like this, and no check could see their volumes while the API was down.
  await requireConsent(run, api, node, node.survey.nodeName, true);
  await moveSnapshots(run, node, api.servers);
}

async function memberOf(api: ClusterApi, { survey }: Node): Promise<Member | undefined> {
  const { remote, server } = await api.kubectl();
  const step = { name: "list the members of etcd", script: membersCommand(server) };
  const outcome = await remote.attempt(step);
  const members = parseMembers(outcome.stdout);
  if (members === undefined) throw remote.failure(step, outcome);
  return members.find(
    (one) => nodeNameOfMember(one) === survey.nodeName || sameIp(addressOfMember(one), survey.address),
  );
}

/** Upstream removes the member that a Node's annotations name. A server whose kubelet never ran is given a Node for that. */
async function leaveEtcd(run: Run, api: ClusterApi, node: Node): Promise<void> {
  const { nodeName } = node.survey;
  const { name, address, remove, removed } = distributions[node.distribution].etcdMembership;
  const end = Date.now() + node.timeouts.ready * 1000;
  for (let looks = 0; Date.now() < end; looks += 1) {
    const member = await memberOf(api, node);
    if (member === undefined) return;
    run.progress(`${nodeName}: waiting for it to leave etcd`);
    if (looks % LOOKS_BETWEEN_REQUESTS === 0) {
      const kubectl = await api.kubectl();
      if ((await api.node(nodeName)) === undefined)
        await kubectl.run(`create node ${nodeName}`, ["apply", "--server-side", "-f", "-"], {
          apiVersion: "v1",
          kind: "Node",
          metadata: { name: nodeName },
        });
      // A server that left once and came back has the old confirmation, which upstream would take for this one.
      const annotations = {
        [name]: member.name,
        [address]: addressOfMember(member),
        [remove]: "true",
        [removed]: null,
      };
      const patch = { metadata: { labels: { "node-role.kubernetes.io/etcd": "true" }, annotations } };
      await kubectl.run(
        `ask ${nodeName} to leave etcd`,
        ["patch", "node", nodeName, "--type=merge", "--patch-file=/dev/stdin"],
        patch,
      );
    }
    await sleep(MS_BETWEEN_LOOKS);
  }
  const observed = `Server ${nodeName} did not leave etcd within ${node.timeouts.ready} s. It was not uninstalled.`;
  throw new DiagnosticError(
    error("cluster/no-quorum", observed, "See the servers' journals for why, then run again.", whereOf(node)),
  );
}
