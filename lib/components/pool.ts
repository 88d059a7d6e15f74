import * as pulumi from "@pulumi/pulumi";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Code } from "../diagnostics/codes";
import type { OfflinePool } from "../preflight/offline";
import { type Kind, mergeNodes, packHiddenFields, pickShownFields, readPreflightOutputs } from "../resources/codec";
import type { Deletion } from "../resources/deletion";
import { DynamicResource, type ResourceArgs } from "../resources/sdk/dynamic-resource";
import { isPreview, readOutput, withShortTraces } from "../resources/sdk/runtime";
import { FEWEST_AT_A_TIME, MAX_MACHINES } from "../spec/limits";
import { formatChildId } from "../spec/names";
import type { Role } from "../spec/placement";
import type { Cluster } from "../spec/state/cluster";
import type { NodeSecrets, NodeSpec } from "../spec/state/node";
import type { PreflightSecrets, PreflightSpec } from "../spec/state/resources";
import type { Config } from "../spec/state/settings";
import { UNKNOWN_SENTINEL } from "../spec/unknown";
import { isRecord } from "../util/values";
import type { Transform } from "./args";
import { type CloudMachines, MachineSource } from "./cloud";
import type { ClusterScope } from "./cluster-scope";
import { declarePool, findOriginalNames } from "./declared-pools";
import { describeHook, HOOK_SUFFIXES, refuseStrayHookArgument } from "./hooks";
import type { HookArgs } from "./host-args";
import { type ClusterNode, describeNode } from "./node";
import { packInputs } from "./packed-inputs";
import type { PoolArgs } from "./pool-args";
import { type Refuse, requirePlainObject } from "./refuse";
import { listSecretPaths } from "./secret-marks";

interface PoolOptions {
  readonly name: string;
  readonly role: Role;
  readonly component: pulumi.ComponentResource;
  readonly scope: ClusterScope;
  readonly refuse: Refuse;
  /** The user's arguments. They are checked in the preflight, where Outputs have their values. */
  readonly args: Pick<PoolArgs<never>, "machines" | "config" | "timeouts" | "hooks" | "preflight"> & {
    readonly distribution?: pulumi.Input<string>;
  };
  readonly transform: Partial<Record<string, Transform>> | undefined;
  readonly opts: pulumi.ComponentResourceOptions | undefined;
  readonly controlPlane?: ResourceArgs;
  readonly addons?: ResourceArgs;
  /** The add-ons as the user wrote them. */
  readonly addonArgs?: object;
}

type NodesById = Map<string, { spec: NodeSpec; secrets?: NodeSecrets }>;

/** The Quorum is the cluster, and the Preflight has its id and token. Neither is replaced when servers come and go. */
const PROTECTED: readonly Kind[] = ["Preflight", "Quorum"];

const readPlainText = (machine: unknown, field: string): string | undefined => {
  const value = isRecord(machine) && !pulumi.Output.isInstance(machine) ? machine[field] : undefined;
  return typeof value === "string" ? value.trim() : undefined;
};

/** A machine's identity, where the program gives it as plain text. */
const readPlainId = (machine: unknown): string | undefined =>
  readPlainText(machine, isRecord(machine) && machine.name !== undefined ? "name" : "host");

/** An unknown distribution gets k3s's port here, and an error from the preflight. */
async function findApiPort([name, config]: [string | undefined, Config | undefined]): Promise<number> {
  const { distributions } = await import("../distributions/index.js");
  const [, distribution = distributions.k3s] = Object.entries(distributions).find(([known]) => known === name) ?? [];
  return distribution.traits(config ?? {}).apiPort;
}

/** What a control plane and a worker pool have in common: a Preflight, a Host for each machine, and Readiness. */
export class Pool {
  /** The preflight's result. There is none under mocks other than ours. */
  readonly spec: pulumi.Output<PreflightSpec | undefined>;
  readonly secrets: pulumi.Output<PreflightSecrets | undefined>;
  readonly cluster: pulumi.Output<Cluster | undefined>;
  readonly clusterId: pulumi.Output<string | undefined>;
  /** All nodes, split as in state. `specs` is a placeholder while a preview does not know every node. */
  readonly nodes: { readonly specs: pulumi.Output<unknown>; readonly secrets: pulumi.Output<unknown> };
  /** What a cloud made for this pool. */
  readonly fromCloud?: CloudMachines;
  private readonly vms = new Map<string, readonly pulumi.Resource[]>();
  private readonly transform: Partial<Record<string, Transform>>;
  /** For `dependsOn`. They hold a resource back, and add no dependency that the resource does not have anyway. */
  private readonly afterServers: Promise<pulumi.Resource>[];
  private readonly afterControlPlane: Promise<pulumi.Resource>[];
  private readonly plainIds: readonly string[] = [];
  /** This has only the public half of each node, so what is derived from it is no secret. */
  private readonly specsById: pulumi.Output<Map<string, NodeSpec>>;
  private readonly nodesById: pulumi.Output<NodesById>;
  private knownNodes?: Promise<NodesById | undefined>;
  private readonly preflight: DynamicResource;

  constructor(private readonly options: PoolOptions) {
    const { name, role, scope, refuse, controlPlane, addons, opts } = options;
    const count = Array.isArray(options.args.machines) ? options.args.machines.length : 0;
    if (count > MAX_MACHINES)
      refuse("machines", `a list of at most ${MAX_MACHINES} machines: it has ${count}`, "Split it into several pools.");
    if (options.args.hooks !== undefined) requirePlainObject(options.args.hooks, "hooks", refuse);
    this.transform = { ...options.transform };
    // A small pool does not fill the engine's queue, and downloads together with the servers.
    const ifLarge = (held: Promise<void> | undefined): Promise<void> | undefined =>
      held && nextTurn().then(() => (this.plainIds.length > FEWEST_AT_A_TIME ? held : undefined));
    const serversFirst = ifLarge(scope.serversFirst);
    const { args, source, made } = this.createMachines(serversFirst);
    this.fromCloud = made;
    const machines: unknown[] | undefined = Array.isArray(args.machines) ? args.machines : undefined;
    const hosts = machines?.map((machine) => readPlainText(machine, "host"));
    this.plainIds = [...new Set(machines?.flatMap((machine) => readPlainId(machine) ?? []))];

    const isTransformed = [options.transform, opts?.transformations, opts?.transforms].some(Boolean);
    const spec = {
      pool: name,
      role,
      preview: isPreview(),
      isTransformed: isTransformed || undefined,
      namedHosts: scope.collectHosts(hosts?.flatMap((host) => host ?? []) ?? []),
      pools: scope.listPoolNames(),
      secretPaths: listSecretPaths({ ...options.args, addons: options.addonArgs }),
      computedHosts: hosts?.flatMap((host, index) => (host === undefined ? [index] : [])) ?? "all",
    };
    const controller = this.describeController();
    const shape = source && {
      network: source.network,
      isIpv4Only: source.isIpv4Only,
      nodeGroup: made?.nodeGroup?.shape,
    };
    scope.addPool({ pool: name, role, args, controller, source: shape }, !isTransformed && !opts?.dependsOn);
    const workerPools = role === "server" ? pulumi.secret(scope.describeWorkerPools()) : undefined;
    const inputs = { spec, args, addons, controlPlane, controller, source, workerPools };
    const preflight = (this.preflight = this.declare("Preflight", undefined, inputs, opts?.dependsOn));
    const holdUntil = (held: Promise<void> | undefined): Promise<pulumi.Resource>[] =>
      held ? [held.then(() => preflight)] : [];
    this.afterServers = holdUntil(serversFirst);
    this.afterControlPlane = holdUntil(ifLarge(scope.controlPlaneFirst));
    const outputs = pulumi
      .all([preflight.spec, preflight.secrets])
      .apply(([spec, secrets]) => readPreflightOutputs({ spec, secrets }));
    this.spec = pulumi.unsecret(outputs.apply(({ spec }) => spec));
    this.secrets = outputs.apply(({ secrets }) => secrets);
    this.cluster = this.spec.apply((result) => result?.cluster);
    this.clusterId = this.cluster.apply((cluster) => cluster?.id);
    this.nodes = {
      specs: this.spec.apply((result) => (result?.nodes.length === result?.ids.length ? result?.nodes : "deferred")),
      secrets: this.secrets.apply((result) => result?.nodes),
    };
    this.specsById = this.spec.apply((result) => new Map(result?.nodes.map((spec) => [spec.id, spec])));
    this.nodesById = outputs.apply(
      ({ spec, secrets }) =>
        new Map(spec?.nodes.map((node, index) => [node.id, { spec: node, secrets: secrets?.nodes[index] }])),
    );
    scope.watch(preflight);
  }

  /** Has a cloud create the machines, where `machines` is a cloud's. */
  private createMachines(serversFirst: Promise<void> | undefined): {
    args: PoolOptions["args"];
    source?: { network?: string; isIpv4Only?: boolean } & ResourceArgs;
    made?: CloudMachines;
  } {
    const { name, role, scope, component, args, opts } = this.options;
    const source = args.machines;
    const declared = declarePool({ name, role, scope, component, aliases: opts?.aliases });
    if (!(source instanceof MachineSource)) return { args };
    const preflight = scope.joinCloudPreflight(source.cloud);
    const made = source.create({
      pool: name,
      role,
      ...findOriginalNames(declared),
      deletionProtection: scope.deletionProtection,
      controllerCloud: typeof scope.controller === "object" ? scope.controller.cloud : undefined,
      parent: component,
      gate: preflight.resource,
      apiPort: pulumi.all([args.distribution, args.config]).apply(findApiPort),
      ingress: scope.ingress,
      serversFirst,
      timeouts: pulumi.all([scope.timeouts, args.timeouts]).apply(([inherited, own]) => ({ ...inherited, ...own })),
    });
    const { machines, loadBalancer, ingress, nodeGroup } = made;
    for (const machine of machines) this.vms.set(machine.args.name, machine.dependsOn);
    declared.vms = { preflight, names: [...this.vms.keys()], nodeGroup: nodeGroup?.shape.name };
    return {
      args: { ...args, machines: machines.map((machine) => machine.args) },
      source: {
        network: source.network,
        isIpv4Only: source.isIpv4Only,
        loadBalancer,
        ingressAddress: ingress?.address,
        ingressRange: ingress?.sourceRange,
        ...source.describeArguments(),
        nodeGroup: nodeGroup && { ...nodeGroup.shape, login: nodeGroup.login },
      },
      made,
    };
  }

  /** What the preflight needs to know of the controller. Through `loginErrors` it waits for the cloud's preflight. */
  private describeController(): (OfflinePool["controller"] & object & ResourceArgs) | "self-managed" | undefined {
    const { scope } = this.options;
    if (typeof scope.controller !== "object") return scope.controller;
    const { cloud, settings } = scope.controller;
    return {
      args: settings,
      pods: cloud.controllerPods,
      oldestMinor: cloud.oldestMinor,
      inspector: cloud.inspector,
      subject: nextTurn().then(() => cloud.findSubject()),
      loginErrors: scope.joinCloudPreflight(cloud).errors,
    };
  }

  /** Children are named by their component, and by their machine where they have one. These names never change. */
  declare(
    kind: Kind,
    id: string | undefined,
    args: ResourceArgs,
    dependsOn: pulumi.ResourceOptions["dependsOn"],
  ): DynamicResource {
    const { name: pool, role, scope, component, refuse } = this.options;
    const name = id === undefined ? pool : this.formatName(id);
    const opts: pulumi.CustomResourceOptions = { parent: component, dependsOn };
    if (role === "server" && scope.deletionProtection && PROTECTED.includes(kind)) opts.protect = true;
    this.transform[kind.toLowerCase()]?.(args, opts, name);
    if (kind === "Hook") refuseStrayHookArgument(args, refuse);
    const inputs = { ...packInputs(kind, args, opts, refuse), ...this.getDeletionFlags(kind) };
    return withShortTraces(() => new DynamicResource(kind, name, inputs, opts));
  }

  /** Only the resources that can uninstall a node without a preflight are told that they may. */
  private getDeletionFlags(kind: Kind): Deletion {
    const { scope, args } = this.options;
    if (scope.deletionProtection !== false || !["Host", "Quorum", "NodeGroup"].includes(kind)) return {};
    return { deletionProtection: false, ...(args.machines instanceof MachineSource && { cloudVm: true }) };
  }

  private formatName(id: string): string {
    return `${this.options.name}/${formatChildId(id)}`;
  }

  private declareHook(hook: keyof HookArgs, id: string, dependsOn: pulumi.Resource[]): pulumi.Resource[] {
    const script = this.options.args.hooks?.[hook];
    if (script === undefined) return [];
    const node = this.nodesById.apply((all) => all.get(id));
    return [this.declare("Hook", `${id}/${HOOK_SUFFIXES[hook]}`, describeHook(hook, script, node), dependsOn)];
  }

  /** One machine's resource. A preview has no inputs for a machine that the preflight could not resolve. */
  private declareForMachine(
    kind: "Host" | "Agent",
    id: string,
    dependsOn: pulumi.Input<pulumi.Resource>[],
  ): DynamicResource {
    const { component: parent, transform } = this.options;
    if (transform?.[kind.toLowerCase()]) {
      const spec = this.specsById.apply((all) => all.get(id) ?? {});
      const secrets = this.nodesById.apply((all) => all.get(id)?.secrets ?? {});
      return this.declare(kind, id, { spec, secrets }, dependsOn);
    }
    // Each Output costs the program time, and its dependencies are stored for each property. With no transform to see
    // the arguments, they are promises.
    const known = (this.knownNodes ??= readOutput(this.nodesById));
    const spec = known.then((all) => (all ? pickShownFields(kind, all.get(id)?.spec) : UNKNOWN_SENTINEL));
    const secrets = known.then((all) =>
      all ? packHiddenFields(kind, all.get(id)?.spec, all.get(id)?.secrets ?? {}) : UNKNOWN_SENTINEL,
    );
    const inputs = { spec, secrets, ...this.getDeletionFlags(kind) };
    const opts = { parent, dependsOn: [this.preflight, ...dependsOn] };
    return withShortTraces(() => new DynamicResource(kind, this.formatName(id), inputs, opts));
  }

  /**
   * Makes a resource for each machine. Where the identity is an Output, that has to wait for the preflight to name it.
   * The preflight's outputs are known at preview, so those resources are shown too, once their identity is known.
   */
  eachMachine<Made>(make: (id: string) => Made): pulumi.Output<Map<string, Made>> {
    const made = new Map(this.plainIds.map((id) => [id, make(id)]));
    return this.spec.apply((result) => {
      for (const id of result?.ids ?? []) if (!made.has(id)) made.set(id, make(id));
      return made;
    });
  }

  /** What a cloud made for one machine. A direct dependency on it makes the node leave before its VM is deleted. */
  listVmResources(id: string): readonly pulumi.Resource[] {
    return this.vms.get(id) ?? [];
  }

  declareHost(id: string): DynamicResource {
    const vm = this.listVmResources(id);
    const hook = this.declareHook("beforeInstall", id, [...vm]);
    return this.declareForMachine("Host", id, [...vm, ...hook, ...this.afterServers]);
  }

  declareAgent(id: string, quorum: readonly pulumi.Resource[]): DynamicResource {
    const dependsOn = [this.declareHost(id), ...this.listVmResources(id), ...quorum, ...this.afterControlPlane];
    return this.declareForMachine("Agent", id, dependsOn);
  }

  /** A worker pool's `cluster` is its control plane's, which does not have the pool's own waivers. */
  isWaived(code: Code): pulumi.Output<boolean> {
    const lists = pulumi.all([this.cluster, this.options.args.preflight]);
    return pulumi.unsecret(
      lists.apply(([cluster, own]) => [cluster?.preflight.waive, isRecord(own) && own.waive].flat().includes(code)),
    );
  }

  declareReadiness(
    { spec, secrets, after }: { spec: object; secrets?: object; after: pulumi.Output<unknown> },
    dependsOn: pulumi.ResourceOptions["dependsOn"],
  ): DynamicResource {
    const controller = this.cluster.apply((cluster) => cluster?.controller);
    const waivesPodTraffic = this.isWaived("network/pod-traffic").apply((waived) => waived || undefined);
    const inputs = {
      spec: { clusterId: this.clusterId, controller, waivesPodTraffic, nodes: this.nodes.specs, ...spec },
      secrets: { nodes: this.nodes.secrets, ...secrets },
      after,
    };
    return this.declare("Readiness", undefined, inputs, dependsOn);
  }

  /** Declares the `afterJoin` hooks, and returns a function for `nodes`, which loads ssh2 and reads each node's keys. */
  declareAfterJoin(readiness: DynamicResource): () => pulumi.Output<ClusterNode[]> {
    // A resource has its URN once it has been made, and at preview too.
    const hookUrns = this.eachMachine((id) => this.declareHook("afterJoin", id, [readiness])).apply((made) =>
      pulumi.all([...made.values()].flat().map(({ urn }) => urn)),
    );
    return () => {
      const nodes = pulumi
        .all([this.spec, this.secrets, readiness.result, hookUrns])
        .apply(([spec, secrets]) => Promise.all(mergeNodes(spec?.nodes ?? [], secrets?.nodes ?? []).map(describeNode)));
      return pulumi.unsecret(nodes);
    };
  }
}
