import * as z from "zod";
import { ClusterApi } from "../cluster/kubernetes/api";
import {
  getMachineAnnotation,
  getOwnerAnnotation,
  hasJoinedByToken,
  type NodeObject,
} from "../cluster/kubernetes/node-object";
import { listPods } from "../cluster/kubernetes/list-pods";
import { checkBarePods } from "../cluster/kubernetes/pods";
import { describeRisk, filterUnconsented, type LeavingNode, listPinned } from "../cluster/kubernetes/volumes";
import { checkKubeletVolumes } from "../cluster/nodes/data-loss";
import { locateNode } from "../cluster/nodes/installation";
import { ignoreDiagnosticError, type Run } from "../cluster/run";
import { type Diagnostic, isError, reportDeferred, withContext } from "../diagnostics/diagnostic";
import { describeComponent } from "../spec/names";
import type { RememberedNode } from "../spec/state/memory";
import type { Node } from "../spec/state/node";
import { holdsUnknown } from "../spec/unknown";
import {
  isWaived,
  listMachineArgs,
  listRunningServers,
  mayDial,
  type PreflightRequest,
  type PreflightResult,
} from "./request";

/** A node that its pool no longer lists under that name. */
interface Removal extends RememberedNode {
  /** It is sure to leave. Otherwise another pool may list the same machine, and the node only moves. */
  readonly certain?: boolean;
  /** An earlier run was to remove it, and may have done so. */
  readonly remembered?: boolean;
}

const UNCHECKED = "the volumes of the nodes that leave cannot be looked at yet.";
const vm = z.object({ name: z.string(), providerId: z.unknown() });

const toLeavingNode = ({ name, role, pool, host }: Removal): LeavingNode => ({
  name,
  where: { resource: describeComponent({ role, pool }), host },
});

/** A cloud's id for a VM is unknown only where the run creates or replaces it. */
export function findNewVms(request: PreflightRequest): string[] {
  const vms = (request.source ? listMachineArgs(request) : undefined)?.flatMap((one) => vm.safeParse(one).data ?? []);
  return vms?.filter(({ providerId }) => holdsUnknown(providerId)).map(({ name }) => name) ?? [];
}

/** Whether the pool lists a machine that could not be probed. It may be one that another pool has dropped. */
function hasUnknownMachines(request: PreflightRequest, { ids, nodes }: PreflightResult): boolean {
  if (!request.source) return listMachineArgs(request)?.length !== nodes.length;
  const known = new Set([...findNewVms(request), ...[...nodes, ...(request.before?.nodes ?? [])].map(({ id }) => id)]);
  return !ids.every((id) => known.has(id));
}

function findRemovals(request: PreflightRequest, result: PreflightResult): Removal[] {
  const { before, source } = request;
  const byMachine = new Map(result.nodes.map((node) => [node.survey.machineId, node]));
  const known = new Set([...result.nodes.map(({ id }) => id), ...findNewVms(request)]);
  const unknownIds = new Set(result.ids.filter((id) => !known.has(id)));
  const areAllKnown = !hasUnknownMachines(request, result);
  const dropped = (before?.nodes ?? []).flatMap(({ id, role, pool, host, join, survey }): Removal[] => {
    const { nodeName: name, machineId, providerId } = survey;
    const now = byMachine.get(machineId);
    if (now ? now.survey.nodeName === name : unknownIds.has(id)) return [];
    const cannotMove = role === "server" || join !== undefined || (source !== undefined && providerId !== undefined);
    return [{ name, machineId, role, pool, host, certain: now !== undefined || (areAllKnown && cannotMove) }];
  });
  return [...dropped, ...(before?.memory?.leaving ?? []).map((one) => ({ ...one, remembered: true }))];
}

/** The worker pool of this stack that a Node's annotation names. */
const findWorkerPool = (object: NodeObject): string | undefined =>
  hasJoinedByToken(object) ? undefined : /^agent\/(.*)\/[^/]*$/s.exec(getOwnerAnnotation(object) ?? "")?.[1];

/** External workers have no server to ask, so each is asked about its own volumes. */
async function checkExternalRemovals(
  run: Run,
  request: PreflightRequest,
  result: PreflightResult,
): Promise<Diagnostic[]> {
  const leaving = findRemovals(request, result).filter(({ certain }) => certain);
  const nodes = request.before?.nodes.filter(({ survey }) => leaving.some((one) => one.machineId === survey.machineId));
  const inspect = async (node: Node): Promise<Diagnostic[]> => {
    const { nodeName } = node.survey;
    const api = new ClusterApi(run, [node]);
    const pods = request.preview ? await listPods(await api.kubectl(), nodeName) : [];
    const allowed = [...(result.cluster.allowDataLoss ?? []), ...(node.allowDataLoss ?? [])];
    const atRisk = await checkKubeletVolumes(run, api, node, nodeName, allowed);
    return [...atRisk, ...checkBarePods(pods, nodeName, locateNode(node))];
  };
  const byNode = (nodes ?? []).map(async (node) => {
    const seen = mayDial(request, result.cluster) ? await inspect(node).catch(ignoreDiagnosticError) : undefined;
    return seen ?? (request.preview ? [reportDeferred(UNCHECKED)] : []);
  });
  return (await Promise.all(byNode)).flat();
}

/**
 * Finds the volumes that would go with the nodes that leave one cluster in one run. A machine that one pool drops may
 * have moved to another, and the pools' preflights run in any order. So each preflight checks the removals that are
 * certain. The last one checks the rest, and the pools that have left the program.
 */
export class NodeRemovals {
  /** The pools that the program has declared, and those whose preflights have run, as `describeComponent` names them. */
  private readonly declared = new Set<string>();
  private readonly answered = new Set<string>();
  /** The node name of each machine that the program lists, by machine id. */
  private readonly nodeNames = new Map<string, string>();
  private readonly removals: Removal[] = [];
  private formerPools: readonly string[] = [];
  private servers?: readonly Node[];
  private hasUnknownPool = false;
  private readonly reported = new Set<string>();

  /** Adds what the removals put at risk to a pool's result. It dials only where a node may leave. */
  async check(run: Run, request: PreflightRequest, result: PreflightResult): Promise<PreflightResult> {
    const own = this.record(request, result);
    if (result.diagnostics.some(isError)) return result;
    const { cluster } = result;
    const extendResult = (diagnostics: readonly Diagnostic[], memory = result.memory): PreflightResult => {
      const shown = diagnostics.filter((one) => isError(one) || !isWaived(cluster, one.code));
      const located = shown.map((one) => withContext({ resource: describeComponent(request) }, one));
      return { ...result, memory, diagnostics: [...result.diagnostics, ...located] };
    };
    if (request.role === "agent" && !request.controlPlane)
      return extendResult(await checkExternalRemovals(run, request, result));

    const isLast = [...this.declared].every((pool) => this.answered.has(pool));
    const isFinal = isLast && !this.hasUnknownPool;
    const [certainOnes, gonePools] = [this.removals.filter(({ certain }) => certain), this.findGonePools()];
    const uncertain = this.removals.filter((one) => !one.certain && !this.isStaying(one));
    const hasUncertain = uncertain.length + gonePools.length > 0;
    const api = new ClusterApi(run, this.servers ?? request.controlPlane?.servers ?? []);
    const canDial = mayDial(request, cluster) && api.servers.length > 0;

    const diagnostics: Diagnostic[] = [];
    const unchecked = request.preview ? [reportDeferred(UNCHECKED)] : [];
    if (own.some(({ certain }) => certain) || (isFinal && hasUncertain)) {
      const inspect = (): Promise<Diagnostic[]> =>
        this.checkVolumes(
          api,
          request,
          result,
          isFinal ? [...certainOnes, ...uncertain] : certainOnes,
          isFinal ? gonePools : [],
        );
      // An API that is down is no error, since the update may repair it. Each removal checks again, and refuses if it cannot.
      diagnostics.push(...((canDial ? await inspect().catch(ignoreDiagnosticError) : undefined) ?? unchecked));
    }
    if (isLast && !isFinal && hasUncertain && diagnostics.length === 0) diagnostics.push(...unchecked);

    const isServer = request.role === "server";
    const pools = isServer ? request.pools?.slice(1) : undefined;
    const leaving =
      canDial && !request.preview
        ? await this.findAtRisk(api, result, own, isServer ? gonePools : []).catch(ignoreDiagnosticError)
        : undefined;
    const kept = leaving ?? request.before?.memory?.leaving;
    if (!pools?.length && !kept?.length && !result.memory) return extendResult(diagnostics);
    return extendResult(diagnostics, {
      ...result.memory,
      pools: pools?.length ? pools : undefined,
      leaving: kept?.length ? kept : undefined,
    });
  }

  /** Notes what one pool's preflight found, and returns that pool's removals. */
  private record(request: PreflightRequest, result: PreflightResult): Removal[] {
    const { role, before, pools = [] } = request;
    for (const [index, pool] of pools.entries())
      this.declared.add(describeComponent({ role: index === 0 ? "server" : "agent", pool }));
    this.answered.add(describeComponent(request));
    for (const { survey } of result.nodes) this.nodeNames.set(survey.machineId, survey.nodeName);
    if (role === "server") {
      this.servers = before && listRunningServers(request, result.nodes);
      this.formerPools = before?.memory?.pools ?? [];
    }
    const hasErrors = result.diagnostics.some(isError);
    if (hasErrors || (role === "agent" && hasUnknownMachines(request, result))) this.hasUnknownPool = true;
    const hasUnknownServers = role === "server" && hasUnknownMachines(request, result);
    const own = hasErrors || hasUnknownServers ? [] : findRemovals(request, result);
    this.removals.push(...own);
    return own;
  }

  private isStaying({ machineId, name }: Removal): boolean {
    return this.nodeNames.get(machineId) === name;
  }

  private findGonePools(): string[] {
    return this.formerPools.filter((pool) => !this.declared.has(describeComponent({ role: "agent", pool })));
  }

  /** Adds the Nodes of the pools that are gone, and leaves out the nodes that only move or have left already. */
  private resolve(objects: readonly NodeObject[], known: readonly Removal[], pools: readonly string[]): Removal[] {
    const orphans = objects.flatMap((object): Removal[] => {
      const [pool, machineId] = [findWorkerPool(object), getMachineAnnotation(object)];
      if (pool === undefined || machineId === undefined || !pools.includes(pool)) return [];
      return [{ name: object.metadata.name, machineId, role: "agent", pool }];
    });
    const isPending = ({ name, machineId, role, pool }: Removal): boolean =>
      objects.some(
        (object) =>
          object.metadata.name === name &&
          getMachineAnnotation(object) === machineId &&
          getOwnerAnnotation(object)?.startsWith(`${role}/${pool}/`),
      );
    const all = [...orphans, ...known].filter((one) => !this.isStaying(one) && (!one.remembered || isPending(one)));
    // Of two removals with one name the certain one wins, such as that of a VM that is replaced.
    const sorted = [...all.filter(({ certain }) => !certain), ...all.filter(({ certain }) => certain)];
    return [...new Map(sorted.map((one) => [one.name, one])).values()];
  }

  private isFirstReport(key: string): boolean {
    return !this.reported.has(key) && Boolean(this.reported.add(key));
  }

  private async checkVolumes(
    api: ClusterApi,
    { preview }: PreflightRequest,
    { cluster }: PreflightResult,
    known: readonly Removal[],
    gonePools: readonly string[],
  ): Promise<Diagnostic[]> {
    const objects = await api.listNodes();
    const removals = this.resolve(objects, known, gonePools);
    const pinned = filterUnconsented(await listPinned(api, removals.map(toLeavingNode)), cluster.allowDataLoss ?? []);
    if (pinned.length === 0) return [];
    const pods = await listPods(await api.kubectl());

    // A pool that the program declares late, in an `apply`, shows only in its Nodes. It may list these machines.
    const mayMove = objects.some((object) => {
      const pool = findWorkerPool(object);
      if (pool === undefined || removals.some((one) => one.pool === pool) || gonePools.includes(pool)) return false;
      return !this.declared.has(describeComponent({ role: "agent", pool }));
    });
    const isSure = ({ name }: LeavingNode): boolean =>
      !mayMove || removals.some((one) => one.name === name && one.certain);
    const sure = pinned.filter(({ nodes }) => nodes.every(isSure));
    const unsure = preview ? pinned.filter((one) => !sure.includes(one)) : [];
    const unreported = sure.filter(({ name }) => this.isFirstReport(`PersistentVolume/${name}`));
    return [
      ...describeRisk(unreported, pods),
      ...describeRisk(unsure, pods).map((risk): Diagnostic => {
        const observed = `${risk.observed}\nThe update refuses this, unless a pool that is declared later lists the machine.`;
        return { ...risk, severity: "warning", observed };
      }),
    ];
  }

  /** The leaving nodes that hold data. State drops a node once its preflight passes, even if its removal is then refused. */
  private async findAtRisk(
    api: ClusterApi,
    { cluster }: PreflightResult,
    own: readonly Removal[],
    gonePools: readonly string[],
  ): Promise<RememberedNode[]> {
    if (gonePools.length === 0 && own.every((one) => this.isStaying(one))) return [];
    const removals = this.resolve(await api.listNodes(), own, gonePools);
    const pinned = filterUnconsented(await listPinned(api, removals.map(toLeavingNode)), cluster.allowDataLoss ?? []);
    const names = new Set(pinned.flatMap(({ nodes }) => nodes.map(({ name }) => name)));
    return removals.filter(({ name }) => names.has(name)).map(({ certain, remembered, ...node }) => node);
  }
}
