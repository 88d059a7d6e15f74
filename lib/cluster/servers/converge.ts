import { distributions } from "../../distributions";
import type { JoinMode } from "../../distributions/distribution";
import { updateJoinFileScript } from "../../host/install";
import { findEarliest, parseFirstExpiry, showCertificatesScript } from "../../host/observe";
import { reportFunctions } from "../../host/report";
import {
  encryptSecretsScript,
  finishTokenRotationScript,
  prepareEncryptionScript,
  rotateKeyScript,
  rotateTokenScript,
  type Supervisor,
} from "../../host/rotation";
import { joinScripts, type Script } from "../../host/shell";
import { discardDataScript, haltScript } from "../../host/snapshot";
import type { Node } from "../../spec/state/node";
import { formatHttpsUrl } from "../../util/address";
import { retry } from "../../util/poll";
import { ClusterApi, getJoinUrl } from "../kubernetes/api";
import { Kubectl } from "../kubernetes/kubectl";
import { isCordonedByUs } from "../kubernetes/node-object";
import { seedObjects } from "../manifests/apply";
import { enterMaintenance, whileDrained } from "../nodes/drain";
import { getLayout, renderJoinFile } from "../nodes/installation";
import { updateOs } from "../nodes/os-update";
import { awaitReadyAfterRestart, awaitRegistration, awaitUsable } from "../nodes/readiness";
import { readServiceState, startNode, whileRunning } from "../nodes/start";
import { awaitAll, connect, readReport, type Run, runStep } from "../run";
import { findReceivers, findSubjects, planServers, predictEncryption } from "./decide";
import { planEncryption, readEncryptionStage, wantsEncryption } from "./encryption";
import { moveSnapshots } from "./move-snapshots";
import { type ObservedServer, observeServers, type ServerSet } from "./observe";
import { findRestoreRound } from "./plan";
import { removeServer } from "./remove";
import { uploadRestoreFile } from "./restore-file";
import { deleteNodeOfFormerVm } from "./restored-node";
import { deleteFormerServerNodes, deleteRestoredBindings, restoreSnapshot, saveSnapshot } from "./snapshot";
import { mayStopBefore, type Step } from "./steps";

/** Bootstraps, joins, restarts and removes servers until they match the program. Returns a new one that answered. */
export async function convergeServers(run: Run, servers: ServerSet): Promise<Kubectl | undefined> {
  run.progress("looking at the servers");
  run.hosts.redactor.add(servers.token);
  const observed = await observeServers(run, servers, "update");
  for (const id of servers.record.members.keys())
    if (!observed.some((server) => server.id === id)) servers.record.members.delete(id);
  const steps = planServers(servers, observed);
  // This throws before the first change if the desired encryption is impossible.
  predictEncryption(servers, observed, steps);
  for (const { desired, problems } of observed)
    if (desired) problems.forEach((problem) => run.report({ ...problem, severity: "warning" }));
  const convergence = new Convergence(run, await uploadRestoreFile(run, servers, steps, observed), observed);
  const execute = async (some: readonly Step[]): Promise<void> => {
    for (const [index, step] of some.entries()) {
      const subjects = findSubjects(step, observed);
      if (mayStopBefore(step, some[index - 1]))
        for (const { node } of subjects) run.getCluster(node.clusterId).rollout.stopIfInterrupted(node);
      await awaitAll(subjects.map((server) => convergence.execute(step, server)));
    }
  };
  await execute(steps);
  await execute(await convergence.planEncryption());
  await convergence.finish();
  return convergence.answering;
}

function getSupervisor({ distribution: name, config, ...node }: Node): Supervisor {
  const distribution = distributions[name];
  return {
    layout: distribution.layout(node.role, config),
    kubectl: distribution.kubectl(config),
    url: formatHttpsUrl("127.0.0.1", distribution.traits(config).joinPort),
    tokenPath: `/v1-${distribution.program}/token`,
  };
}

/** Executes the steps of one run, and tracks which servers are serving. */
class Convergence {
  /** Set if the last step added a server. */
  answering?: Kubectl;
  private readonly serving = new Set<ObservedServer>();
  /** Prefetched from a new server while its node registers. It is valid for the next step only. */
  private joinInfo?: Promise<JoinMode | undefined>;

  constructor(
    private readonly run: Run,
    private readonly servers: ServerSet,
    private readonly observed: readonly ObservedServer[],
  ) {
    this.enterRestoreRound(findRestoreRound(observed));
    for (const server of observed) {
      if (!server.serving || (server.restoreRound ?? 0) < servers.record.restoreRound) continue;
      this.serving.add(server);
      servers.record.members.set(server.id, server.node);
    }
  }

  async execute(planned: Step, server: ObservedServer): Promise<void> {
    const { kind, keyRound, encrypting } = planned;
    const receivers = findReceivers(planned, this.observed).map((receiver) => receiver.node);
    const { run, servers } = this;
    const { node, name } = server;
    const layout = getLayout(node);
    const { ready: seconds } = node.timeouts;
    const { joinInfo } = this;
    this.joinInfo = undefined;
    this.answering = undefined;
    const step = async (what: string, script: Script): Promise<void> => {
      run.progress(`${name}: ${what}`);
      await runStep(run, node, { name: what, script, seconds: 2 * seconds + 60, timeout: "ready" });
    };
    switch (kind) {
      case "bootstrap":
        return this.startServer(server, { kind: "bootstrap" }, undefined, wantsEncryption(node) ?? true);
      case "join":
        await this.clearRestoredNodes();
        return this.join(server, (await joinInfo) ?? (await this.api().getJoinInfo("server")), keyRound);
      case "restart":
      case "revive": {
        if (kind === "restart") await this.awaitRestarted();
        const url = this.chooseJoinTarget(server, kind);
        return this.takeTurn(server, planned, () =>
          this.startServer(server, { kind: "stay", url }, keyRound, encrypting),
        );
      }
      case "update-os":
        await this.awaitRestarted();
        return this.takeTurn(server, planned, () => this.updateOs(server));
      case "maintenance": {
        const object = await this.api().getNode(name);
        return object && enterMaintenance(run, this.api(), node, object);
      }
      case "remove":
        return this.remove(server, receivers);
      case "move-snapshots":
        return moveSnapshots(run, node, receivers);
      case "snapshot":
        return saveSnapshot(run, node);
      case "halt":
      case "discard":
        this.serving.delete(server);
        return step("stop the server", (kind === "halt" ? haltScript : discardDataScript)(layout));
      case "restore":
        await restoreSnapshot(run, node, servers.token, servers.snapshot ?? "");
        this.enterRestoreRound(node.rounds?.restore ?? 0);
        servers.record.members.set(server.id, node);
        return;
      case "rotate-key":
        return step("rotate the encryption key", rotateKeyScript(layout, node.rounds?.encryptionKey ?? 0, seconds));
      case "prepare-encryption":
        return step("prepare the encryption of Secrets", prepareEncryptionScript(layout));
      case "encrypt":
        return step("encrypt the Secrets", encryptSecretsScript(layout, seconds));
      case "rotate-token":
        return step("rotate the token", rotateTokenScript(getSupervisor(node), servers.token));
      case "finish-token-rotation":
        return step("store the new passwords", finishTokenRotationScript(getSupervisor(node), servers.token));
    }
  }

  /** Encryption is planned last, when the servers are the desired ones and run the desired release. */
  async planEncryption(): Promise<Step[]> {
    const { desired } = this.servers;
    if (!desired.slice(0, 1).some(wantsEncryption)) return [];
    const staying = this.observed.filter((server) => server.desired);
    const now = staying.map(async (server) =>
      this.serving.has(server)
        ? { ...server, datastore: true, encryption: await readEncryptionStage(this.run, server.node) }
        : server,
    );
    return planEncryption(desired, await awaitAll(now));
  }

  /** Labels the servers that this run did not start, and points each server's join file at another live one. */
  async finish(): Promise<void> {
    const { run, servers } = this;
    await this.clearRestoredNodes();
    const api = this.api();
    const staying = this.listStaying();
    const expiries = await awaitAll(
      staying.map(async (node) => {
        if (!servers.record.started.has(node.survey.machineId)) await awaitRegistration(run, api, node);
        const [url] = staying.filter((other) => other !== node).map(getJoinUrl);
        const join = renderJoinFile(node, { kind: "stay", url });
        const layout = getLayout(node);
        const script = joinScripts(updateJoinFileScript(layout, join), reportFunctions, showCertificatesScript(layout));
        return parseFirstExpiry(await readReport(run, node, { name: "look at the server", script }));
      }),
    );
    servers.record.expires = findEarliest(expiries);
  }

  private listStaying(): Node[] {
    return [...this.serving].filter(({ desired }) => desired).map(({ node }) => node);
  }

  /** A restore ends all earlier etcd memberships. */
  private enterRestoreRound(round: number): void {
    const { record } = this.servers;
    if (round <= record.restoreRound) return;
    record.restoreRound = round;
    record.members.clear();
    record.restoring = true;
    this.serving.clear();
    for (const { id, node, datastore, restoreRound } of this.observed)
      if (datastore && restoreRound === round) record.members.set(id, node);
  }

  private async clearRestoredNodes(): Promise<void> {
    const { record } = this.servers;
    if (!record.restoring) return;
    // A killed run may have started the restored server, and got no further.
    for (const server of [...this.serving]) await this.renewRestoredNode(server, server.keyRound);
    await deleteFormerServerNodes(this.api(), [...record.members.values()]);
    await deleteRestoredBindings(this.api());
    record.restoring = false;
  }

  /** Returns true if it restarted the server. With a second member, deleting the Node would remove it from etcd. */
  private async renewRestoredNode(server: ObservedServer, keyRound: number | undefined): Promise<boolean> {
    const { restoring, members } = this.servers.record;
    if (!restoring || members.size > 1 || !(await deleteNodeOfFormerVm(this.api(), server.node))) return false;
    this.serving.delete(server);
    await this.startServer(server, { kind: "stay" }, keyRound);
    return true;
  }

  /** Uses a leaving server only if no other is serving. */
  private api(without?: ObservedServer): ClusterApi {
    const others = [...this.serving].filter((server) => server !== without);
    const staying = others.filter(({ desired }) => desired);
    const nodes = (staying.length > 0 ? staying : others).map(({ node }) => node);
    return new ClusterApi(this.run, nodes);
  }

  /**
   * A starting server compares its token and settings with those of its join target, so the target must have the new
   * ones. A server that was down may have been removed from etcd meanwhile, so it always needs a target.
   */
  private chooseJoinTarget(server: ObservedServer, kind: "restart" | "revive"): string | undefined {
    const others = [...this.serving].filter((other) => other !== server);
    const withData = this.observed.filter(
      (other) => other !== server && other.datastore && other.restoreRound === this.servers.record.restoreRound,
    );
    const target =
      others.find(({ id }) => this.servers.record.started.has(id)) ??
      others.find(({ desired, current }) => desired && current) ??
      (kind === "revive" ? ([...others, ...withData].find(({ oldToken }) => !oldToken) ?? withData[0]) : undefined);
    return target && getJoinUrl(target.node);
  }

  /** A server may join etcd although its start fails. It is then recorded as a member, so that it is removed as one. */
  private async join(server: ObservedServer, mode: JoinMode, keyRound: number | undefined): Promise<void> {
    const [member] = this.serving;
    const stage = member && (await readEncryptionStage(this.run, member.node));
    try {
      await this.startServer(server, mode, keyRound, stage && stage !== "off");
    } catch (thrown) {
      const state = await readServiceState(this.run, server.node).catch(() => undefined);
      if (state?.datastore ?? true) this.servers.record.members.set(server.id, server.node);
      throw thrown;
    }
  }

  /** The API of the other servers, or this one's own if it is the only one. */
  private apiDuringTurn(server: ObservedServer): ClusterApi {
    return this.api(this.serving.size > 1 ? server : undefined);
  }

  private async takeTurn(server: ObservedServer, { drain }: Step, work: () => Promise<void>): Promise<void> {
    const api = this.apiDuringTurn(server);
    // With two servers the last turn has cost the quorum, and the API may fail again before it settles.
    if (drain && this.servers.record.started.size > 0)
      await retry(() => api.kubectl(), { seconds: server.node.timeouts.ready });
    const object = drain ? await api.getNode(server.name) : undefined;
    await (object ? whileDrained(this.run, api, server.node, object, work) : work());
  }

  private async updateOs(server: ObservedServer): Promise<void> {
    const api = this.apiDuringTurn(server);
    await updateOs(this.run, api, server.node, server.osUpdate ?? []);
    await awaitRegistration(this.run, api, server.node);
    this.servers.record.started.add(server.id);
  }

  /** A server that an earlier run restarted may not have come back, or be cordoned still. The next one waits for it. */
  private async awaitRestarted(): Promise<void> {
    if (this.servers.record.started.size > 0) return;
    const done = [...this.serving].filter(({ desired, current }) => desired && current);
    await awaitAll(
      done.map(async ({ node }) => {
        const api = this.api();
        const object = await awaitReadyAfterRestart(this.run, api, node, undefined);
        if (isCordonedByUs(object)) await api.applyLabelsAndTaints(node, object);
      }),
    );
  }

  private async startServer(
    server: ObservedServer,
    mode: JoinMode,
    keyRound?: number,
    encrypts?: boolean,
  ): Promise<void> {
    const { run, servers } = this;
    const { id, node, name } = server;
    const { members, started, restoreRound } = servers.record;
    const before = this.serving.has(server) ? await this.api().getNode(name) : undefined;
    const rounds = { ...node.rounds, encryptionKey: keyRound ?? node.rounds?.encryptionKey };
    await startNode(run, { ...node, rounds }, mode, { token: servers.token, restoreRound, encrypts });
    if (before) run.getCluster(node.clusterId).rollout.mayLackControllers = true;
    const kubectl = new Kubectl(node, await connect(run, node));
    if (members.size === 0) {
      const objects = [
        ...(servers.chartConfigs ?? []),
        ...distributions[node.distribution].bootstrapObjects(servers.desired),
      ];
      await seedObjects(kubectl, objects);
    }
    members.set(id, node);
    started.add(id);
    this.serving.add(server);
    if (await this.renewRestoredNode(server, keyRound)) return;
    const own = new ClusterApi(run, [node], kubectl);
    if (mode.kind !== "stay" && this.observed.some((other) => other.desired && !this.serving.has(other)))
      this.joinInfo = own.getJoinInfo("server").catch(() => undefined);
    // A server reports ready once its API is, and only then starts the kubelet.
    await whileRunning(run, node, async () => {
      await awaitRegistration(run, own, node);
      if (mode.kind === "stay") await awaitReadyAfterRestart(run, own, node, before);
    });
    if (mode.kind !== "stay") this.answering = kubectl;
  }

  private async remove(server: ObservedServer, receivers: readonly Node[]): Promise<void> {
    const { run, servers } = this;
    // A working server is removed only once the remaining ones work too.
    if (this.serving.has(server)) await awaitUsable(run, this.api(server), this.listStaying(), servers.controller);
    await removeServer(run, this.api(server), server.node, server.reachable, receivers);
    this.serving.delete(server);
    servers.record.members.delete(server.id);
  }
}
