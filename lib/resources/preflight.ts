import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { runGate } from "../cluster/gate";
import type { Admitted } from "../cluster/gate/request";
import { isError } from "../diagnostics/diagnostic";
import { counted } from "../diagnostics/format";
import { cluster } from "../spec/cluster";
import { componentOf, role } from "../spec/node";
import type { Provider } from "./lifecycle";
import { operate, type Props, readState } from "./operation";
import { clusterEntry } from "./registry";
import { gateSecrets, gateSpec, joined, nodeSecretList, nodeSpecs, plain, split } from "./state";

const request = z.object({
  spec: z.object({
    pool: z.string(),
    role,
    preview: z.boolean(),
    namedHosts: z.array(z.string()),
    computedHosts: z.union([z.literal("all"), z.array(z.number())]),
  }),
  args: z.unknown(),
  controlPlane: z
    .object({ cluster, ssh: z.unknown().optional(), specs: nodeSpecs, secrets: nodeSecretList })
    .optional(),
});

const admitted = z.object({ spec: gateSpec, secrets: gateSecrets }).transform(({ spec, secrets }): Admitted => ({
  cluster: spec.cluster,
  token: secrets.token,
  nodes: joined(spec.nodes, secrets.nodes),
}));

const REFUSED = "Nothing was changed.";

/**
 * The gate of a pool. All of its work is in `check`, the one call that Pulumi makes at preview too. What `check`
 * returns becomes the resource's inputs: the next run's `check` gets them back, and a preview passes them on as outputs.
 */
export const preflight: Provider = {
  check: (olds, news) =>
    operate([olds, news], async (run) => {
      const { spec, args, controlPlane: given } = readState(request, news);
      const { computedHosts } = spec;
      const controlPlane = given && {
        cluster: given.cluster,
        ssh: given.ssh,
        servers: joined(given.specs, given.secrets),
      };
      const verdict = await runGate(run, {
        ...spec,
        args,
        controlPlane,
        before: olds.spec === undefined ? undefined : readState(admitted, olds),
        others: controlPlane ? [...clusterEntry(controlPlane.cluster.id).members.values()].flat() : [],
        mayBeBooting: (index) => computedHosts === "all" || computedHosts.includes(index),
      });
      const entry = clusterEntry(verdict.cluster.id);
      entry.members.set(componentOf(spec), verdict.members);
      entry.setServers(controlPlane?.servers ?? verdict.nodes, "program");

      for (const found of verdict.diagnostics) run.report(found);
      // The engine stops at the first check that fails. A preview goes on to the other pools, and is failed by a Refusal.
      const errors = verdict.diagnostics.filter(isError).length;
      if (errors > 0 && !spec.preview)
        return { failures: [{ property: "", reason: `${counted(errors, "error")}. This pool was not changed.` }] };

      const halves = verdict.nodes.map(split);
      const inputs = {
        format: news.format,
        self: news.self,
        spec: { cluster: verdict.cluster, ids: verdict.ids, nodes: halves.map((half) => half.spec), errors },
        secrets: { token: verdict.token, nodes: halves.map((half) => half.secrets) },
      };
      return { inputs: plain(inputs) };
    }),
  diff: (_id, olds, news) => Promise.resolve({ changes: !isDeepStrictEqual(contentOf(olds), contentOf(news)) }),
  create: (news) => Promise.resolve({ id: "preflight", outs: news }),
  update: (_id, _olds, news) => Promise.resolve({ outs: news }),
  read: (id, props) => Promise.resolve({ id, props }),
  delete: () => Promise.resolve(),
};

const contentOf = ({ spec, secrets }: Props): unknown => [spec, secrets];

/** Exists only in a preview that found errors, and fails it once every pool has had its say. */
export const refusal: Provider = {
  check: (_olds, news) =>
    Promise.resolve({
      failures: [{ property: "", reason: `Preflight found ${counted(Number(news.errors), "error")}. ${REFUSED}` }],
    }),
  create: () => Promise.reject(new Error(REFUSED)),
};
