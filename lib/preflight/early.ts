import type { Run } from "../cluster/run";
import { isError } from "../diagnostics/diagnostic";
import { inheritedOptions } from "../spec/args/inherited";
import { areKnown } from "../spec/args/parse";
import { rolloutOptions } from "../spec/args/rollout";
import type { Access } from "../spec/state/access";
import type { Cluster } from "../spec/state/cluster";
import type { Node } from "../spec/state/node";
import { holdsUnknown, isKnown } from "../spec/unknown";
import { isRecord } from "../util/values";
import { connectNewWorkers } from "./checks/reachability";
import type { Machine, PoolContext } from "./context";
import { buildNodes } from "./phases/build-nodes";
import { parseArguments } from "./phases/parse-arguments";
import { probeMachines } from "./phases/probe-machines";
import { resolveMachines } from "./phases/resolve-machines";
import { resolvePool } from "./phases/resolve-pool";
import type { PreflightRequest } from "./request";

// The engine runs one preflight at a time, and a pool's only once all of its machines are known. The functions here
// run its first phases sooner, from what the program has told the control plane. They decide nothing, and report nothing.

/** A VM's arguments as a machine, once it has booted. */
export interface BootedVm extends Access {
  readonly name: string;
  readonly providerId: string;
  readonly privateAddress?: string;
}

/** Makes a request for each worker pool that a control plane's request names. */
export function listWorkerRequests(
  request: PreflightRequest,
  cluster: Cluster,
  servers: readonly Node[],
): PreflightRequest[] {
  const { preview, offline, namedHosts, pools, workerPools = [] } = request;
  const args = isRecord(request.args) ? request.args : {};
  const pick = (names: readonly string[]): object => Object.fromEntries(names.map((name) => [name, args[name]]));
  const [supply, rollout] = [pick(inheritedOptions.keyof().options), pick(rolloutOptions.keyof().options)];
  const controlPlane = { cluster, ssh: args.ssh, supply, rollout, servers };
  return workerPools.map((pool) => ({ ...pool, role: "agent", preview, offline, namedHosts, pools, controlPlane }));
}

async function resolve(run: Run, request: PreflightRequest): Promise<{ context: PoolContext; machines: Machine[] }> {
  const parsed = { run, request, args: parseArguments(request) };
  const context = { ...parsed, pool: await resolvePool(parsed) };
  const machines = resolveMachines(context);
  const findings = [context.pool.diagnostics, ...machines.flatMap((one) => [one.diagnostics, one.contradictions])];
  // A waiver can ask `prepare` to leave something as it is.
  const isSound = areKnown(parsed.args, "preflight") && !findings.flat().some(isError);
  return { context, machines: isSound ? machines : [] };
}

/**
 * Logs in to a pool's machines and reads their facts, which its own preflight then finds at hand. No pinned host key is
 * known here, so this is only for a new cluster, and leaves out a machine that would be sent a password.
 */
export async function probeEarly(run: Run, request: PreflightRequest): Promise<void> {
  if (holdsUnknown(request.args) || request.source) return;
  const { context, machines } = await resolve(run, { ...request, keepsFacts: true });
  const probed = await probeMachines(
    context,
    machines.filter(({ access }) => isKnown(access) && (access.password ?? access.sudoPassword) === undefined),
  );
  request.sharedPaths?.offer(request.pool, await connectNewWorkers({ ...context, machines: probed }));
}

/** Returns a VM's node if the VM passes every check of a single machine, and neither a hook nor a reboot has to come first. */
export async function checkBootedVm(run: Run, request: PreflightRequest, machine: object): Promise<Node | undefined> {
  const args = { ...(isRecord(request.args) && request.args), machines: [machine] };
  const { context, machines: resolved } = await resolve(run, { ...request, args });
  if (resolved.some(({ desired }) => desired.hasHook)) return undefined;
  const machines = await probeMachines(context, resolved);
  if (machines.some(({ probeDiagnostics }) => probeDiagnostics.some(isError))) return undefined;
  return buildNodes({ ...context, machines }).find(
    ({ survey, maintenance }) => !survey.preparation?.cmdlineFile && !maintenance,
  );
}
