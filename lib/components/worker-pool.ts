import * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../resources/sdk/dynamic-resource";
import { referToUrn } from "../resources/sdk/runtime";
import { describeComponent } from "../spec/names";
import { ClusterScope } from "./cluster-scope";
import { type ControlPlane, type Joinable, joinables } from "./control-plane";
import { type ClusterNode, defineLazyNodes } from "./node";
import { declareNodeGroup } from "./node-group";
import type { JoinArgs } from "./operations-args";
import { Pool } from "./pool";
import type { PoolArgs } from "./pool-args";
import { type Refuse, refuseArgument } from "./refuse";
import { guardSecrets } from "./secret-marks";

interface WorkerArgs extends PoolArgs<"agent"> {
  /**
   * How many workers are restarted, or drained to be removed, at a time: a number, or a share such as `"25%"`.
   * @default 1
   */
  maxUnavailable?: pulumi.Input<number | string>;
}

export interface WorkerPoolArgs extends WorkerArgs {
  /** The pool takes its version, mirror, `ssh`, `preflight` and `timeouts`, but not its labels, taints or `config`. */
  controlPlane: ControlPlane;
}

/** For workers of a cluster whose control plane is in another stack. */
export interface JoiningWorkerPoolArgs extends WorkerArgs {
  join: pulumi.Input<JoinArgs>;
  /**
   * The volumes that may go with this pool's nodes. Before the pool itself is removed, run `pulumi up` with it.
   * @default none
   * @example ["PersistentVolumeClaim/db/data-0"]
   */
  allowDataLoss?: pulumi.Input<pulumi.Input<string>[]>;
}

/**
 * Declares a pool's Teardown, which Pulumi has to delete before the pool's workers. It must not depend on them, or
 * `--target-dependents` would delete it with any one of them. So it is declared after the workers, and depends on the
 * stack: when the engine orders deletions, a dependency on a component covers all that was registered under it earlier.
 */
function declareTeardown(
  name: string,
  parent: pulumi.Resource,
  { pool, quorum }: Joinable,
  workers: pulumi.Output<pulumi.Resource[]>,
): void {
  const stack = pulumi.createUrn(`${pulumi.getProject()}-${pulumi.getStack()}`, "pulumi:pulumi:Stack");
  const registered = workers.apply((all) => pulumi.all(all.map(({ urn }) => urn)));
  pulumi.all([stack, registered]).apply(([urn]) => {
    const dependsOn = [quorum, referToUrn(urn)];
    new DynamicResource("Teardown", name, { spec: { clusterId: pool.clusterId } }, { parent, dependsOn });
  });
}

/** Workers that share their settings. */
export class WorkerPool extends pulumi.ComponentResource {
  /** The workers, once they are Ready. Those of an autoscaled pool come and go, and are not listed. */
  declare readonly nodes: pulumi.Output<ClusterNode[]>;

  constructor(name: string, args: WorkerPoolArgs | JoiningWorkerPoolArgs, opts?: pulumi.ComponentResourceOptions) {
    super("kubewright:index:WorkerPool", name, {}, opts);
    const title = describeComponent({ role: "agent", pool: name });
    const refuse: Refuse = (...refusal) => refuseArgument(this, title, ...refusal);
    args = guardSecrets(this, title, args);
    const { transform, controlPlane, ...given } = { controlPlane: undefined, join: undefined, ...args };
    const joinable = controlPlane && joinables.get(controlPlane);
    if (given.join === undefined && joinable === undefined) refuse("controlPlane", "a ControlPlane");
    if (given.join !== undefined && controlPlane !== undefined)
      refuse("join", "for a pool that has a `controlPlane`", "Keep one of them.");
    if ("allowDataLoss" in args && args.allowDataLoss !== undefined && controlPlane !== undefined)
      refuse("allowDataLoss", "for a pool that has a `controlPlane`", "Give it to the ControlPlane.");
    const scope = joinable?.scope ?? new ClusterScope(name, this, undefined, args.preflight, args.timeouts);
    const quorum = joinable ? [joinable.quorum] : [];
    const pool = new Pool({
      name,
      role: "agent",
      component: this,
      scope,
      refuse,
      args: given,
      transform,
      opts,
      controlPlane: joinable?.preflightArgs,
    });

    const agents = pool.eachMachine((id) => pool.declareAgent(id, quorum));
    const { nodeGroup } = pool.fromCloud ?? {};
    const autoscaled =
      nodeGroup && joinable ? [declareNodeGroup(pool, nodeGroup, joinable.pool.nodes, joinable.quorum)] : [];
    const workers = agents.apply((byId) => [...byId.values(), ...autoscaled]);
    if (joinable && scope.deletionProtection === false)
      declareTeardown(`${scope.name}/${name}`, controlPlane, joinable, workers);
    const servers = joinable?.pool.nodes;
    const after = agents.apply((byId) =>
      pulumi.all(Object.fromEntries([...byId].map(([id, { result }]) => [id, result]))),
    );
    const readiness = pool.declareReadiness(
      { spec: { servers: servers?.specs ?? [] }, secrets: { servers: servers?.secrets }, after },
      workers.apply((all) => [...quorum, ...(joinable?.manifests ?? []), ...all]),
    );

    defineLazyNodes(this, pool.declareAfterJoin(readiness));
    this.registerOutputs({});
  }
}
