import * as pulumi from "@pulumi/pulumi";
import type { ChildArgs } from "../resources/stub";
import { isRecord } from "../spec/parse";
import type { PoolArgs } from "./args";
import { Family } from "./family";
import type { ClusterNode } from "./node";
import { Pool } from "./pool";

export interface ControlPlaneArgs extends PoolArgs<"quorum" | "manifests"> {
  distribution: pulumi.Input<"k3s">;
  /**
   * An exact release. Changing it upgrades the servers one at a time, then each pool.
   * @default what `channel` has at the first `pulumi up`, pinned in state
   * @example "v1.34.3+k3s1"
   */
  version?: pulumi.Input<string>;
  /**
   * Asked once, and again only when this is changed.
   * @default "stable"
   */
  channel?: pulumi.Input<string>;
  /**
   * A server with `<version>/<file>` as in upstream's releases, and `channels/<channel>`.
   * @default upstream's releases on GitHub
   */
  mirror?: pulumi.Input<string>;
  /**
   * Where clients reach the API: a name or address, with an optional port. It goes into the certificates.
   * @default one of the servers
   * @example "k8s.example.com"
   */
  endpoint?: pulumi.Input<string>;
  /** More names and addresses for the API's certificate. */
  tlsSans?: pulumi.Input<pulumi.Input<string>[]>;
  /**
   * The cluster's password. It cannot change later.
   * @default generated, and kept in state as a secret
   */
  token?: pulumi.Input<string>;
  /** Kubernetes objects to apply once the API is up. One that is taken out of the list is deleted. */
  manifests?: pulumi.Input<pulumi.Input<object>[]>;
}

/** What a worker pool needs of its control plane. */
export interface Joinable {
  readonly family: Family;
  readonly quorum: pulumi.Resource;
  readonly forGate: ChildArgs;
  readonly servers: ReturnType<Pool["allNodes"]>;
}

export const joinables = new WeakMap<object, Joinable>();

/** The servers of a cluster, with embedded etcd. */
export class ControlPlane extends pulumi.ComponentResource {
  /** The admin's kubeconfig. It is a secret, and has been used to log in before it is handed out. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The API's URL. */
  readonly endpoint: pulumi.Output<string>;
  /** The servers, once they are Ready. */
  readonly nodes: pulumi.Output<ClusterNode[]>;
  /** The release that the cluster runs. */
  readonly version: pulumi.Output<string>;
  /** The cluster's password, a secret. A snapshot of etcd cannot be restored without it. */
  readonly token: pulumi.Output<string>;

  constructor(name: string, args: ControlPlaneArgs, opts?: pulumi.ComponentResourceOptions) {
    super("kubewright:index:ControlPlane", name, {}, opts);
    const { transform, ...given } = args;
    const family = new Family(name, this);
    const pool = new Pool({
      name,
      role: "server",
      component: this,
      family,
      args: given,
      transform,
      dependsOn: opts?.dependsOn,
    });
    const cluster = pool.spec.apply((admitted) => admitted?.cluster);
    const clusterId = cluster.apply((settled) => settled?.id);
    const token = pool.secrets.apply((admitted) => admitted?.token);
    const servers = pool.allNodes();

    const hosts = pool.eachMachine((id) => pool.host(id)).apply((made) => [...made.values()]);
    const quorum = pool.child(
      "Quorum",
      undefined,
      { spec: { servers: servers.specs }, secrets: { token, servers: servers.secrets } },
      hosts,
    );
    const manifests =
      args.manifests === undefined
        ? []
        : [
            pool.child(
              "Manifests",
              undefined,
              {
                spec: { clusterId, servers: servers.specs },
                secrets: {
                  objects: pulumi.output(args.manifests).apply((objects) => objects ?? []),
                  servers: servers.secrets,
                },
              },
              quorum,
            ),
          ];
    const readiness = pool.child(
      "Readiness",
      undefined,
      {
        spec: {
          clusterId,
          nodes: servers.specs,
          kubeconfig: { name, endpoint: cluster.apply((settled) => settled?.endpoint) },
        },
        secrets: { nodes: servers.secrets },
        after: { "*": quorum.result },
      },
      manifests,
    );
    joinables.set(this, {
      family,
      quorum,
      servers,
      forGate: {
        cluster,
        ssh: args.ssh,
        specs: pool.spec.apply((admitted) => admitted?.nodes),
        secrets: servers.secrets,
      },
    });

    // What the gate could not settle at preview must be unknown to the program, and Readiness then is.
    const whenReady = (value: pulumi.Output<string | undefined>): pulumi.Output<string> =>
      pulumi.all([value, readiness.result]).apply(([text]) => text ?? "");
    this.kubeconfig = pulumi.secret(
      readiness.secretResult.apply((result) =>
        isRecord(result) && typeof result.kubeconfig === "string" ? result.kubeconfig : "",
      ),
    );
    this.endpoint = whenReady(cluster.apply((settled) => settled?.endpoint?.url));
    this.version = whenReady(cluster.apply((settled) => settled?.version));
    this.token = pulumi.secret(whenReady(token));
    this.nodes = pool.nodes(readiness);
    this.registerOutputs({ endpoint: this.endpoint, version: this.version });
  }
}
