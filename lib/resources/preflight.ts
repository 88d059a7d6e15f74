import * as z from "zod";
import type { Run } from "../cluster/run";
import { isError } from "../diagnostics/diagnostic";
import type { PlanPart } from "../diagnostics/plan";
import { runPreflight } from "../preflight";
import { listWorkerRequests, probeEarly } from "../preflight/early";
import type { PreflightRequest, PreflightResult, PreflightState } from "../preflight/request";
import { addonSummary } from "../spec/state/addon";
import { type Cluster, cluster } from "../spec/state/cluster";
import { controllerPods } from "../spec/state/controller";
import { role } from "../spec/state/node";
import { nodeGroupShape } from "../spec/state/node-group";
import { nodeSecretList, nodeSpecs, preflightSecrets, preflightSpec } from "../spec/state/resources";
import { UNKNOWN_SENTINEL } from "../spec/unknown";
import { earlyDrift } from "./ahead/drift";
import { mayWorkAhead, silence } from "./ahead/jobs";
import { earlyJoins } from "./ahead/joins";
import { earlyStaging } from "./ahead/staging";
import { checkOnlyProvider, failCheck } from "./check-only";
import { mergeNodes, pack, type Props, splitNode, toProps, unpack } from "./codec";
import { loadInspector } from "./inspectors";
import type { Provider } from "./lifecycle";
import { readState, runOperation } from "./operation";
import { draftPool, rememberArguments } from "./plan";
import { RunRecord } from "./run-record";
import { runState } from "./run-state";

const source = z.object({
  network: z.string().optional(),
  isIpv4Only: z.boolean().optional(),
  loadBalancer: z.string().optional(),
  ingressAddress: z.string().optional(),
  ingressRange: z.string().optional(),
  args: z.unknown().optional(),
  fixed: z.array(z.string()).optional(),
  nodeGroup: nodeGroupShape.extend({ login: z.record(z.string(), z.unknown()) }).optional(),
});

const inputs = z.object({
  spec: z.object({
    pool: z.string(),
    role,
    preview: z.boolean(),
    /** The program changes the options or the inputs of the pool's resources. */
    isTransformed: z.boolean().optional(),
    namedHosts: z.array(z.string()),
    pools: z.array(z.string()).optional(),
    secretPaths: z.array(z.array(z.union([z.string(), z.number()]))).optional(),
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
  source: source.optional(),
  workerPools: z
    .string()
    .transform((text): unknown => JSON.parse(text))
    .pipe(z.array(z.object({ pool: z.string(), args: z.unknown(), source: source.optional() })))
    .optional()
    .catch(undefined),
  controlPlane: z
    .object({
      cluster,
      ssh: z.unknown().optional(),
      supply: z.unknown().optional(),
      rollout: z.unknown().optional(),
      specs: nodeSpecs,
      secrets: nodeSecretList,
    })
    .transform(({ specs, secrets, ssh, ...rest }) => ({ ...rest, ssh, servers: mergeNodes(specs, secrets) }))
    .optional(),
});

const storedState = z
  .object({ spec: preflightSpec, secrets: preflightSecrets })
  .transform(({ spec, secrets }): PreflightState => ({
    ...secrets,
    cluster: spec.cluster,
    nodes: mergeNodes(spec.nodes, secrets.nodes),
  }));

type ProgramRequest = PreflightRequest & Pick<z.infer<typeof inputs>, "controller"> & { isTransformed?: boolean };

export function readRequest(news: Props): ProgramRequest {
  const { spec, ...rest } = readState(inputs, news);
  const { computedHosts } = spec;
  return { ...spec, ...rest, mayBeBooting: (index) => computedHosts === "all" || computedHosts.includes(index) };
}

/** If the cloud's preflight has refused the credentials, a lookup would only repeat its error. */
function addLookup(controller: ProgramRequest["controller"]): PreflightRequest["controller"] {
  return typeof controller === "object" && controller.loginErrors === 0
    ? { ...controller, lookup: { inspector: loadInspector(controller.inspector), subject: controller.subject } }
    : controller;
}

/**
 * Gives a control plane's run its id, which Pulumi stores with these inputs before any other resource's step. A preview
 * leaves the id unknown, so that a saved plan holds for the update.
 */
async function addRunId(
  run: Run,
  request: PreflightRequest,
  result: PreflightResult,
  olds: Props,
): Promise<PreflightResult> {
  if (request.role !== "server") return result;
  const record = new RunRecord(z.string().safeParse(olds.run).data, request.before, result);
  runState.getCluster(result.cluster.id).beginRun(record);
  return {
    ...result,
    runId: request.preview ? UNKNOWN_SENTINEL : record.id,
    memory: { ...result.memory, runs: record.earlierRuns },
    diagnostics: [...(result.dialled ? await record.check(run) : []), ...result.diagnostics],
  };
}

/** A new cluster's workers are probed together with its servers. */
function probeWorkers(run: Run, request: PreflightRequest, resolved: Cluster): void {
  if (request.before || !request.workerPools?.length || !mayWorkAhead()) return;
  const { sharedPaths } = runState.getCluster(resolved.id);
  for (const pool of listWorkerRequests(request, resolved, []))
    probeEarly(silence(run), { ...pool, sharedPaths }).catch(() => undefined);
}

/** Begins what need not wait for the engine, once a pool has passed its checks in an update. */
function workAhead(run: Run, urn: string, request: PreflightRequest, result: PreflightResult): void {
  earlyStaging.download(run, request.before?.nodes, result.nodes);
  earlyStaging.expectVms(listWorkerRequests(request, result.cluster, result.nodes), request.before?.cluster.id);
  if (request.role === "agent") earlyJoins.expect(urn, request, result);
}

/** Returns the properties that the program reads, and that the next run gets back. */
export function encodeResult(news: Props, result: PreflightResult): Props {
  const { cluster, ids, token, agentToken, formerTokens, nodeGroup, objects, memory } = result;
  const nodes = result.nodes.map(splitNode);
  const packed = pack({
    spec: { nodes: nodes.map(({ spec }) => spec) },
    secrets: { nodes: nodes.map(({ secrets }) => secrets), nodeGroup },
  });
  const errors = result.diagnostics.filter(isError).length;
  return toProps({
    format: news.format,
    self: news.self,
    run: result.runId,
    spec: { cluster, ids, errors },
    secrets: { token, agentToken, formerTokens, objects, memory, packed },
  });
}

/**
 * A pool's preflight. All of its work is in `check`, the one call that Pulumi makes at preview too. What `check`
 * returns becomes the resource's inputs: the next run's `check` gets them back, and a preview passes them on as outputs.
 */
export const preflight: Provider = {
  ...checkOnlyProvider,
  async diff(id, olds, news) {
    const diff = await checkOnlyProvider.diff(id, olds, news);
    if (diff.changes) runState.plans.markChanged(news.self);
    return diff;
  },
  check: (olds, news) =>
    runOperation([olds, news], async (run) => {
      const given = readRequest(news);
      runState.markPreflightRun(preflightSpec.pick({ ids: true }).safeParse(olds.spec).data?.ids ?? []);
      const parts: PlanPart[] = [];
      const request: PreflightRequest = {
        ...given,
        offline: given.preview && given.source !== undefined && runState.sshRules.areOpening,
        controller: addLookup(given.controller),
        before: olds.spec === undefined ? undefined : readState(storedState, unpack(olds)),
        otherMembers: runState.listCheckedMembers(given.controlPlane?.cluster.id),
        sharedPaths: given.controlPlane && runState.getCluster(given.controlPlane.cluster.id).sharedPaths,
        addToPlan: given.preview ? (part) => void parts.push(part) : undefined,
        onResolved: (resolved) => probeWorkers(run, request, resolved),
      };
      if (request.preview) runState.plans.expect(request);
      const checked = await addRunId(run, request, await runPreflight(run, request), olds);
      const clusterState = runState.getCluster(checked.cluster.id);
      const guarded = await clusterState.removals.check(run, request, checked);
      const result = earlyJoins.countRestarts(request, rememberArguments(request, guarded));
      clusterState.recordPreflight(request, result);
      runState.edits.record(request.before?.nodes, result.nodes);
      draftPool(String(news.self), request, result, parts);
      if (request.before?.nodeGroup && result.nodeGroup)
        runState.edits.record([request.before.nodeGroup.template], [result.nodeGroup.template]);

      for (const diagnostic of result.diagnostics) run.report(diagnostic);
      // The engine stops at the first check that fails. A preview goes on to the other pools, and is failed by a Refusal.
      const errors = result.diagnostics.filter(isError).length;
      if (errors > 0) runState.markFailed();
      if (errors > 0 && !request.preview) return failCheck(errors, "This pool was not changed.");
      if (!request.preview && !given.isTransformed) workAhead(run, String(news.self), request, result);
      return { inputs: encodeResult(news, result) };
    }),
  read: (id, props = {}) =>
    runOperation([props], (run) => {
      earlyDrift.begin(run, storedState.safeParse(unpack(props)).data?.nodes ?? []);
      return { id, props };
    }),
};
