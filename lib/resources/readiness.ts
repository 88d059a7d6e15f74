import { z } from "zod";
import { fetchKubeconfig } from "../cluster/kubeconfig";
import { awaitUsable, reportUnusable } from "../cluster/readiness";
import { installationOf } from "../cluster/start";
import { revisionOf } from "../host/service";
import { endpoint } from "../spec/cluster";
import { controller } from "../spec/controller";
import type { Node } from "../spec/node";
import type { Handler } from "./lifecycle";
import { clusterEntry } from "./registry";
import { joined, nodeSecretList, nodeSpecs } from "./state";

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
    after: z.record(z.string(), z.object({ joined: z.string().optional() })),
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
    revisionOf(installationOf(node, undefined)),
    node.certificateNames,
    after[node.id]?.joined,
  ]);
}

/** Ends when the nodes of one component are usable. For a control plane, it then hands out the kubeconfig. */
export const readiness: Handler<Inputs> = {
  inputs,
  async converge(run, { inputs: now, before, results }) {
    const api = clusterEntry(now.clusterId).api(run);
    // A failed update leaves the older inputs in state, so only a first run that failed has none that held.
    const held =
      before && z.object({ ready: z.literal(true) }).safeParse(results.result).success ? before.inputs : undefined;
    const usable = new Set(held?.nodes.map((node) => startOf(node, held)));
    const isOld = (node: Node): boolean => usable.has(startOf(node, now));
    await awaitUsable(
      run,
      api,
      now.nodes.filter((node) => !isOld(node)),
      now.controller,
    );
    await reportUnusable(run, api, now.nodes.filter(isOld));
    if (now.kubeconfig) {
      results.secretResult = {
        kubeconfig: await fetchKubeconfig(run, api, now.kubeconfig.name, now.kubeconfig.endpoint),
      };
    }
    results.result = { ready: true };
  },
  async drift(run, { clusterId, servers, nodes }) {
    clusterEntry(clusterId).setServers(servers, "state");
    await reportUnusable(run, clusterEntry(clusterId).api(run), nodes);
    return undefined;
  },
  remove(_run, { clusterId, servers }) {
    clusterEntry(clusterId).setServers(servers, "state");
    return Promise.resolve();
  },
};
