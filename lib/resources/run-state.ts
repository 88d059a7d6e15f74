import { isDeepStrictEqual } from "node:util";
import type { Member } from "../checks/members";
import { Releases } from "../cluster/artifacts/releases";
import { ClusterApi } from "../cluster/kubernetes/api";
import type { Kubectl } from "../cluster/kubernetes/kubectl";
import { type ClusterRun, ignoreDiagnosticError, type Run } from "../cluster/run";
import { Rollout } from "../cluster/workers/rollout";
import { type Diagnostic, DiagnosticError, error, isError } from "../diagnostics/diagnostic";
import { HostPool } from "../host/pool";
import { NodeRemovals } from "../preflight/removals";
import type { PreflightRequest, PreflightResult } from "../preflight/request";
import { SharedPaths } from "../preflight/shared-paths";
import { describeComponent, formatOwner } from "../spec/names";
import type { Node } from "../spec/state/node";
import { getOrCreate } from "../util/cache";
import { loadInspector } from "./inspectors";
import { NodeEdits } from "./node-edits";
import { PlanDrafts } from "./plan-drafts";
import type { RunRecord } from "./run-record";
import { SshRules } from "./ssh-rules";

/** How far this run has brought a machine. "vacant" is a staged machine that holds no node yet. */
type Milestone = "staged" | "vacant" | "joined";

/** What one run knows of one cluster. */
class ClusterRunState implements ClusterRun {
  readonly rollout: Rollout;
  readonly removals = new NodeRemovals();
  readonly sharedPaths = new SharedPaths();
  private readonly preflights = new Map<string, PreflightResult>();
  private lastPreflight?: PreflightResult;
  private fullPreview?: PreflightResult;
  private runRecord?: RunRecord;
  private updated = false;
  private destroying = false;
  private readonly nodes = new Map<string, Node>();
  readonly machines: ReadonlyMap<string, Node> = this.nodes;
  private readonly objectIds = new Set<string>();
  /** The ids of the Kubernetes objects that the program wants, as far as this run has seen them. */
  readonly desiredObjects: ReadonlySet<string> = this.objectIds;
  private readonly reached = new Set<`${Milestone} ${string}`>();
  /** Workers find the servers here and not in their own inputs, so a change of servers changes no worker. */
  private servers: readonly Node[] = [];
  private api?: ClusterApi;
  /** Spares the next API its search for a server. */
  private kubectl?: Kubectl;

  constructor(interrupted: AbortSignal) {
    this.rollout = new Rollout(interrupted);
  }

  /** Whether a preflight has seen the cluster in the program. If not, the run is a destroy, a refresh or a targeted one. */
  get isInProgram(): boolean {
    return this.lastPreflight !== undefined;
  }

  /** Whether the cluster outlives this run. The engine creates a replacement before it deletes the old resource. */
  get survives(): boolean {
    return this.isInProgram || this.updated;
  }

  /** Whether this run is known to destroy the whole cluster, with its protection off. */
  get isBeingDestroyed(): boolean {
    return this.destroying;
  }

  get allowDataLoss(): readonly string[] {
    return this.lastPreflight?.cluster.allowDataLoss ?? [];
  }

  get restoreFile(): string | undefined {
    return [...this.preflights.values()].map(({ memory }) => memory?.history?.file).find(Boolean);
  }

  /** The result of the control plane's preflight, if this is a preview that may dial and that found no error. */
  get preview(): PreflightResult | undefined {
    return this.fullPreview;
  }

  recordPreflight(request: PreflightRequest, result: PreflightResult): void {
    const { role, pool, preview, controlPlane } = request;
    const servers = controlPlane?.servers ?? result.nodes;
    this.preflights.set(describeComponent(request), result);
    this.lastPreflight = result;
    for (const node of result.nodes) this.nodes.set(node.survey.machineId, node);
    this.addDesiredObjects(result.objectIds);
    this.markUpdated(servers);
    this.setServers(servers);
    if (role === "agent") this.rollout.setMaxUnavailable(pool, result.maxUnavailable);
    else if (preview && result.cluster.preflight.mode === "full" && !result.diagnostics.some(isError))
      this.fullPreview = result;
  }

  hasPreflightRun(node: Node): boolean {
    return this.preflights.has(describeComponent(node));
  }

  listMembers(): Member[] {
    return [...this.preflights.values()].flatMap(({ members }) => members);
  }

  addDesiredObjects(ids: readonly string[]): void {
    for (const id of ids) this.objectIds.add(id);
  }

  /** Records a create or update, and its nodes. A targeted run may have skipped the preflight that would list them. */
  markUpdated(nodes: readonly Node[]): void {
    this.updated = true;
    for (const node of nodes) getOrCreate(this.nodes, node.survey.machineId, () => node);
  }

  /** Records the deletion of a Quorum or a Teardown. Unless they are replaced, they go only with the whole cluster. */
  markDeleted(): void {
    this.destroying = !this.survives;
  }

  markReached(milestone: Milestone, node: Node): void {
    this.reached.add(`${milestone} ${formatOwner(node)}`);
  }

  hasReached(milestone: Milestone, node: Node): boolean {
    return this.reached.has(`${milestone} ${formatOwner(node)}`);
  }

  /** Returns true once for a vacant machine, which is about to get its node. */
  takeVacant(node: Node): boolean {
    return this.reached.delete(`vacant ${formatOwner(node)}`);
  }

  beginRun(record: RunRecord): void {
    this.runRecord = record;
  }

  async checkRunId(run: Run): Promise<Diagnostic[]> {
    return (await this.runRecord?.check(run)) ?? [];
  }

  /** Writes this run's id to the servers, and fails if the state is outdated. Call it before any change to the cluster. */
  async writeRunId(run: Run): Promise<void> {
    await this.runRecord?.write(run);
  }

  /** Takes the servers from a resource's state, unless the run knows some already. */
  useStoredServers(servers: readonly Node[]): void {
    if (this.servers.length === 0) this.setServers(servers);
  }

  private setServers(servers: readonly Node[]): void {
    if (!isDeepStrictEqual(this.servers, servers)) this.reconnect();
    this.servers = servers;
  }

  /** With `--refresh`, the server that was chosen at the start of the run may have been restarted or removed since. */
  reconnect(kubectl?: Kubectl): void {
    this.api = undefined;
    this.kubectl = kubectl;
  }

  getApi(run: Run): ClusterApi {
    if (this.servers.length === 0) {
      const fix = "With --target, also target the pool's Preflight resource.";
      throw new DiagnosticError(error("cluster/no-quorum", "This run does not know the cluster's servers.", fix));
    }
    return (this.api ??= new ClusterApi(run, this.servers, this.kubectl));
  }
}

type VmMark =
  /** By URN: the engine has called the FirstContact's `check`. */
  | "checked"
  /** By id: the engine was told to delete the FirstContact before it replaces the VM. */
  | "replacing"
  /** By name: the VM is gone already, or its pool's preflight has run. */
  | "unguarded"
  /** By name: the machine's Host has passed its own checks, and is deleted. */
  | "hostDeleted";

/** One provider process serves all dynamic resources of one run, and ends with it. This is what they share. */
class RunState {
  readonly hosts = new HostPool();
  readonly releases = new Releases();
  readonly sshRules = new SshRules();
  /** Aborts at the first Ctrl-C. */
  readonly interruption = new AbortController();
  readonly edits = new NodeEdits();
  readonly plans = new PlanDrafts();
  private readonly clusters = new Map<string, ClusterRunState>();
  private readonly vms = new Set<`${VmMark} ${string}`>();
  private readonly environments = new Map<string, Promise<Diagnostic[]> | undefined>();
  private preflightRan = false;
  private failed = false;

  /** Whether any of our resources has failed. The provider does not hear of other providers' failures. */
  get hasFailed(): boolean {
    return this.failed;
  }

  markFailed(): void {
    this.failed = true;
  }

  /** Whether the preflight of any pool or cloud has run. A destroy runs none. */
  get isUpdate(): boolean {
    return this.preflightRan;
  }

  /** Every preflight calls this, with the VMs that need no guard for the rest of the run. */
  markPreflightRun(unguardedVms: readonly string[]): void {
    this.preflightRan = true;
    for (const name of unguardedVms) this.markVm("unguarded", name);
  }

  markVm(mark: VmMark, key: string): void {
    this.vms.add(`${mark} ${key}`);
  }

  isVm(mark: VmMark, key: string): boolean {
    return this.vms.has(`${mark} ${key}`);
  }

  /** Asks a cloud whether the environment's variables lead to the stack's project. Its VMs share one answer. */
  async checkEnvironment(inspector: string, facts: unknown): Promise<Diagnostic[]> {
    const key = JSON.stringify([inspector, facts]);
    return (await getOrCreate(this.environments, key, () => loadInspector(inspector).checkEnvironment?.(facts))) ?? [];
  }

  getCluster(id: string): ClusterRunState {
    return getOrCreate(this.clusters, id, () => new ClusterRunState(this.interruption.signal));
  }

  /** Lists the machines that preflights have checked so far. Another cluster may use the same names and private addresses. */
  listCheckedMembers(clusterId: string | undefined): Member[] {
    return [...this.clusters].flatMap(([id, cluster]) =>
      id === clusterId
        ? cluster.listMembers()
        : cluster.listMembers().map(({ where, machineId }) => ({ where, machineId })),
    );
  }

  /**
   * Finds the node that the program wants on the machine of a resource that is being deleted. There is one after a
   * rename, a move or a replacement, or after such a change failed and was undone. The machine must then stay installed.
   */
  findSuccessor({ clusterId, survey }: Node): Node | undefined {
    return this.getCluster(clusterId).machines.get(survey.machineId);
  }

  /** An external worker's servers are in another stack, so the API is reached through the worker itself. */
  getApi(run: Run, node: Node): ClusterApi {
    return node.join ? new ClusterApi(run, [node]) : this.getCluster(node.clusterId).getApi(run);
  }

  /** Returns undefined if the API is unreachable during a destroy or from an external worker, so that removal continues. */
  async findApiForRemoval(run: Run, node: Node): Promise<ClusterApi | undefined> {
    if (this.getCluster(node.clusterId).isInProgram && !node.join) return this.getApi(run, node);
    try {
      const api = this.getApi(run, node);
      await api.kubectl();
      return api;
    } catch (thrown) {
      return ignoreDiagnosticError(thrown);
    }
  }
}

export const runState = new RunState();
