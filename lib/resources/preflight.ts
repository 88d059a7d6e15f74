import { z } from "zod";
import { runGate } from "../cluster/gate";
import type { Admitted } from "../cluster/gate/request";
import { isError } from "../diagnostics/diagnostic";
import { addonSummary } from "../spec/addon";
import { cluster } from "../spec/cluster";
import { controllerPods } from "../spec/controller";
import { componentOf, role } from "../spec/node";
import { gateLifecycle, refused } from "./gate";
import { loadInspector } from "./inspectors";
import type { Provider } from "./lifecycle";
import { operate, readState } from "./operation";
import { clusterEntry, membersSeenFrom } from "./registry";
import { gateSecrets, gateSpec, joined, nodeSecretList, nodeSpecs, plain, split } from "./state";

const request = z.object({
  spec: z.object({
    pool: z.string(),
    role,
    preview: z.boolean(),
    namedHosts: z.array(z.string()),
    pools: z.array(z.string()).optional(),
    computedHosts: z.union([z.literal("all"), z.array(z.number())]),
  }),
  args: z.unknown(),
  addons: z.record(z.string(), addonSummary.optional().catch(undefined)).optional(),
  controller: z
    .union([
      z.literal("self-managed"),
      z.object({
        args: z.unknown(),
        pods: controllerPods,
        oldestMinor: z.number(),
        inspector: z.string(),
        subject: z.unknown(),
        loginErrors: z.number(),
      }),
    ])
    .optional(),
  source: z.object({ network: z.string().optional(), loadBalancer: z.string().optional() }).optional(),
  controlPlane: z
    .object({
      cluster,
      ssh: z.unknown().optional(),
      supply: z.unknown().optional(),
      specs: nodeSpecs,
      secrets: nodeSecretList,
    })
    .optional(),
});

const admitted = z.object({ spec: gateSpec, secrets: gateSecrets }).transform(({ spec, secrets }): Admitted => ({
  ...secrets,
  cluster: spec.cluster,
  nodes: joined(spec.nodes, secrets.nodes),
}));

/**
 * The gate of a pool. All of its work is in `check`, the one call that Pulumi makes at preview too. What `check`
 * returns becomes the resource's inputs: the next run's `check` gets them back, and a preview passes them on as outputs.
 */
export const preflight: Provider = {
  ...gateLifecycle,
  check: (olds, news) =>
    operate([olds, news], async (run) => {
      const { spec, args, addons, controller, source, controlPlane: given } = readState(request, news);
      const { computedHosts } = spec;
      const controlPlane = given && {
        cluster: given.cluster,
        ssh: given.ssh,
        supply: given.supply,
        servers: joined(given.specs, given.secrets),
      };
      const verdict = await runGate(run, {
        ...spec,
        args,
        addons,
        controlPlane,
        source,
        // Where the cloud's gate has found fault with the credentials, a lookup would only repeat it.
        controller:
          typeof controller === "object" && controller.loginErrors === 0
            ? { ...controller, lookup: { inspector: loadInspector(controller.inspector), subject: controller.subject } }
            : controller,
        before: olds.spec === undefined ? undefined : readState(admitted, olds),
        others: membersSeenFrom(controlPlane?.cluster.id),
        mayBeBooting: (index) => computedHosts === "all" || computedHosts.includes(index),
      });
      const entry = clusterEntry(verdict.cluster.id);
      entry.members.set(componentOf(spec), verdict.members);
      for (const node of verdict.nodes) entry.machines.set(node.survey.machineId, node);
      for (const identity of verdict.identities) entry.applied.add(identity);
      if (spec.role === "agent") entry.rollout.setWidth(spec.pool, verdict.width);
      entry.setServers(controlPlane?.servers ?? verdict.nodes, "program");

      for (const found of verdict.diagnostics) run.report(found);
      // The engine stops at the first check that fails. A preview goes on to the other pools, and is failed by a Refusal.
      const errors = verdict.diagnostics.filter(isError).length;
      if (errors > 0 && !spec.preview) return refused(errors, "This pool was not changed.");

      if (spec.preview && spec.role === "server" && errors === 0 && verdict.cluster.preflight.mode === "full")
        entry.previewed = verdict;

      const { token, agentToken, formerTokens, objects } = verdict;
      const halves = verdict.nodes.map(split);
      const inputs = {
        format: news.format,
        self: news.self,
        spec: { cluster: verdict.cluster, ids: verdict.ids, nodes: halves.map((half) => half.spec), errors },
        secrets: { token, agentToken, formerTokens, objects, nodes: halves.map((half) => half.secrets) },
      };
      return { inputs: plain(inputs) };
    }),
};
