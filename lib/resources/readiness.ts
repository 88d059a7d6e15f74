import * as z from "zod";
import { repointAgent } from "../cluster/agent";
import type { ClusterApi } from "../cluster/api";
import { expiryOfKubeconfig, fetchKubeconfig } from "../cluster/kubeconfig";
import { ownerOfObject } from "../cluster/node-object";
import { awaitUsable, reportUnusable } from "../cluster/readiness";
import { allOf, type Run } from "../cluster/run";
import { installationOf } from "../cluster/start";
import { diagnosticsOf, warning } from "../diagnostics/diagnostic";
import { revisionOf } from "../host/install";
import { isExpiring } from "../host/observe";
import { endpoint } from "../spec/cluster";
import { controller } from "../spec/controller";
import { type Node, ownerOf } from "../spec/node";
import type { Handler, Results } from "./lifecycle";
import { apiFor, clusterEntry } from "./registry";
import { joined, nodeSecretList, nodeSpecs, starts } from "./state";

const inputs = z
  .object({
    spec: z.object({
      clusterId: z.string(),
      controller: controller.optional(),
      nodes: nodeSpecs,
      /** A pool keeps the servers too. It is deleted before its agents, and so tells them where the API is in a destroy. */
      servers: nodeSpecs.optional(),
      kubeconfig: z.object({ name: z.string(), endpoint }).optional(),
    }),
    secrets: z.object({ nodes: nodeSecretList, servers: nodeSecretList.optional() }),
    /** The result of each resource that starts nodes. A new one means that there is something to wait for. */
    after: starts,
  })
  .transform(({ spec, secrets, after }) => {
    const nodes = joined(spec.nodes, secrets.nodes);
    const servers = spec.servers ? joined(spec.servers, secrets.servers ?? []) : nodes;
    return {
      clusterId: spec.clusterId,
      controller: spec.controller,
      kubeconfig: spec.kubeconfig,
      nodes,
      servers,
      after,
    };
  });
type Inputs = z.infer<typeof inputs>;

/** What has to be different for a node that was usable once to be waited for again. */
function startOf(node: Node, { after }: Inputs): string {
  return JSON.stringify([
    node.survey.machineId,
    revisionOf(installationOf(node)),
    node.certificateNames,
    after[node.id]?.joined,
  ]);
}

/** Each guest is asked about itself. Other nodes share their cluster's API. */
function byApi(run: Run, nodes: readonly Node[]): [ClusterApi, Node[]][] {
  const groups = new Map<ClusterApi, Node[]>();
  for (const node of nodes) {
    const api = apiFor(run, node);
    const group = groups.get(api) ?? [];
    group.push(node);
    groups.set(api, group);
  }
  return [...groups];
}

async function warnOfUnusable(run: Run, nodes: readonly Node[]): Promise<void> {
  await allOf(
    byApi(run, nodes).map(([api, some]) =>
      reportUnusable(run, api, some).catch((thrown: unknown) => {
        if (!some[0]?.join) throw thrown;
        for (const found of diagnosticsOf(thrown)) run.report({ ...found, severity: "warning" });
      }),
    ),
  );
}

/** A snapshot brings back the Nodes of workers that have left their pool since. */
async function forgetFormerWorkers(run: Run, now: Inputs, before: Inputs): Promise<void> {
  const [any] = now.nodes;
  if (any?.role !== "agent" || any.rounds?.restore === before.nodes[0]?.rounds?.restore) return;
  const api = apiFor(run, any);
  const present = [...now.nodes, ...before.nodes, ...clusterEntry(now.clusterId).machines.values()].map(
    ({ survey }) => survey.nodeName,
  );
  for (const object of await api.nodes()) {
    const { name } = object.metadata;
    if (ownerOfObject(object)?.startsWith(ownerOf({ ...any, id: "" })) && !present.includes(name))
      await api.forget(any, name);
  }
}

const expiryIn = ({ secretResult }: Results): string | undefined =>
  expiryOfKubeconfig(z.object({ kubeconfig: z.string().default("") }).parse(secretResult).kubeconfig);

/** Ends when the nodes of one component are usable. For a control plane, it then hands out the kubeconfig. */
export const readiness: Handler<Inputs> = {
  inputs,
  due: (results) => isExpiring(expiryIn(results)),
  async converge(run, { inputs: now, before, results }) {
    // A failed update leaves the older inputs in state, so only a first run that failed has none that held.
    const held =
      before && z.object({ ready: z.literal(true) }).safeParse(results.result).success ? before.inputs : undefined;
    const usable = new Set(held?.nodes.map((node) => startOf(node, held)));
    const [old, started]: [Node[], Node[]] = [[], []];
    for (const node of now.nodes) (usable.has(startOf(node, now)) ? old : started).push(node);
    await allOf(byApi(run, started).map(([api, nodes]) => awaitUsable(run, api, nodes, now.controller)));
    await warnOfUnusable(run, old);

    const addresses = now.servers.map(({ survey }) => survey.address);
    if (before?.inputs.servers.some(({ survey }) => !addresses.includes(survey.address)))
      await allOf(
        now.nodes.filter(({ role }) => role === "agent").map((node) => repointAgent(run, apiFor(run, node), node)),
      );
    if (before) await forgetFormerWorkers(run, now, before.inputs);
    if (now.kubeconfig) {
      const api = clusterEntry(now.clusterId).api(run);
      results.secretResult = {
        kubeconfig: await fetchKubeconfig(run, api, now.kubeconfig.name, now.kubeconfig.endpoint),
      };
      const expires = expiryIn(results);
      if (isExpiring(expires)) {
        const fix = "Run `pulumi refresh` and `pulumi up`, which restart the servers to renew it.";
        run.report(
          warning("kubeconfig/expiring", `The kubeconfig's certificate ends on ${expires?.slice(0, 10)}.`, fix),
        );
      }
    }
    results.result = { ready: true };
  },
  async drift(run, { clusterId, servers, nodes }) {
    clusterEntry(clusterId).setServers(servers, "state");
    await warnOfUnusable(run, nodes);
    return undefined;
  },
  remove(_run, { clusterId, servers }) {
    clusterEntry(clusterId).setServers(servers, "state");
    return Promise.resolve();
  },
};
