import * as pulumi from "@pulumi/pulumi";
import { componentOf } from "../spec/node";
import type { PoolArgs } from "./args";
import { type ControlPlane, joinables } from "./control-plane";
import type { ClusterNode } from "./node";
import { Pool } from "./pool";
import { refuseArgument } from "./refuse";

export interface WorkerPoolArgs extends PoolArgs<"agent"> {
  /** The pool takes its version, mirror, `ssh`, `preflight` and `timeouts`, but not its labels, taints or `config`. */
  controlPlane: ControlPlane;
}

/** Workers that share their settings. */
export class WorkerPool extends pulumi.ComponentResource {
  /** The workers, once they are Ready. */
  readonly nodes: pulumi.Output<ClusterNode[]>;

  constructor(name: string, args: WorkerPoolArgs, opts?: pulumi.ComponentResourceOptions) {
    super("kubewright:index:WorkerPool", name, {}, opts);
    const { transform, controlPlane, ...given } = args;
    const joinable = joinables.get(controlPlane);
    if (joinable === undefined)
      refuseArgument(this, componentOf({ role: "agent", pool: name }), "controlPlane", "a ControlPlane");
    const { family, quorum, manifests, servers, forGate } = joinable;
    const pool = new Pool({
      name,
      role: "agent",
      component: this,
      family,
      args: given,
      transform,
      dependsOn: opts?.dependsOn,
      controlPlane: forGate,
    });

    const agents = pool.eachMachine((id) =>
      pool.child("Agent", id, pool.nodeArgs(id), [pool.host(id), ...pool.vmOf(id), quorum]),
    );
    const workers = pool.allNodes();
    const readiness = pool.child(
      "Readiness",
      undefined,
      {
        spec: {
          clusterId: pool.spec.apply((admitted) => admitted?.cluster.id),
          controller: pool.spec.apply((admitted) => admitted?.cluster.controller),
          nodes: workers.specs,
          servers: servers.specs,
        },
        secrets: { nodes: workers.secrets, servers: servers.secrets },
        after: agents.apply((made) =>
          pulumi.all(Object.fromEntries([...made].map(([id, agent]) => [id, agent.result]))),
        ),
      },
      agents.apply((made) => [quorum, ...manifests, ...made.values()]),
    );

    this.nodes = pool.nodes(readiness);
    this.registerOutputs({});
  }
}
