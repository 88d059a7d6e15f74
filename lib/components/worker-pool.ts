import * as pulumi from "@pulumi/pulumi";
import { error } from "../diagnostics/diagnostic";
import { format } from "../diagnostics/format";
import { componentOf } from "../spec/node";
import type { PoolArgs } from "./args";
import { type ControlPlane, joinables } from "./control-plane";
import type { ClusterNode } from "./node";
import { Pool } from "./pool";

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
    if (joinable === undefined) {
      const where = { resource: componentOf({ role: "agent", pool: name }), property: "controlPlane" };
      const fix = "Pass the ControlPlane itself, made with the same copy of pulumi-kubewright.";
      throw new pulumi.ResourceError(
        format(error("spec/invalid", "This is not a ControlPlane.", fix, where)),
        this,
        true,
      );
    }
    const { family, quorum, servers, forGate } = joinable;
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

    const agents = pool.eachMachine((id) => pool.child("Agent", id, pool.nodeArgs(id), [pool.host(id), quorum]));
    const workers = pool.allNodes();
    const readiness = pool.child(
      "Readiness",
      undefined,
      {
        spec: {
          clusterId: pool.spec.apply((admitted) => admitted?.cluster.id),
          nodes: workers.specs,
          servers: servers.specs,
        },
        secrets: { nodes: workers.secrets, servers: servers.secrets },
        after: agents.apply((made) =>
          pulumi.all(Object.fromEntries([...made].map(([id, agent]) => [id, agent.result]))),
        ),
      },
      agents.apply((made) => [quorum, ...made.values()]),
    );

    this.nodes = pool.nodes(readiness);
    this.registerOutputs({});
  }
}
