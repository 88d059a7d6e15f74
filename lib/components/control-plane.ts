import * as pulumi from "@pulumi/pulumi";
import { setTimeout as sleep } from "node:timers/promises";
import { readText } from "../resources/codec";
import type { ResourceArgs } from "../resources/sdk/dynamic-resource";
import { isPreview, whenRegistered } from "../resources/sdk/runtime";
import { describeComponent } from "../spec/names";
import { DEFAULT_TUNNEL_PORT, formatTunnelUrl } from "../spec/tunnel";
import { readAddons, summarizeAddons } from "./addons";
import { describeCleanup } from "./cleanup";
import { MachineSource } from "./cloud";
import { CloudControllerManager } from "./cloud-controller-manager";
import { ClusterScope } from "./cluster-scope";
import type { SupplyArgs } from "./host-args";
import { readIngressRequest } from "./ingress";
import type { JoinInfo } from "./join";
import { declareManifests } from "./manifests";
import { type ClusterNode, defineLazyNodes } from "./node";
import type { BackupArgs, RestoreArgs, RotateArgs } from "./operations-args";
import type { PlatformArgs } from "./platform-args";
import { Pool } from "./pool";
import type { PoolArgs } from "./pool-args";
import { type Refuse, refuseArgument } from "./refuse";
import type { RolloutArgs } from "./rollout-args";
import { guardSecrets } from "./secret-marks";

export interface ControlPlaneArgs extends PoolArgs<"quorum" | "manifests">, PlatformArgs {
  /** It cannot change on a live cluster. */
  distribution: pulumi.Input<"k3s" | "rke2">;
  /**
   * An exact release. Changing it takes a snapshot, then upgrades the servers one at a time, then each pool.
   * @default what `channel` has at the first `pulumi up`, pinned in state
   * @example "v1.34.3+k3s1", "v1.34.3+rke2r1"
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
  /**
   * More names and addresses for the API's certificate.
   * @default none
   */
  tlsSans?: pulumi.Input<pulumi.Input<string>[]>;
  /**
   * The cluster's password. It changes only together with `rotate.token` or `restore`.
   * @default generated, and kept in state as a secret
   */
  token?: pulumi.Input<string>;
  /**
   * Makes every kubelet wait for this controller, and deploys it. With `"self-managed"` they wait for one that you
   * deploy. It cannot be added to, or taken from, a live cluster.
   * @default the distribution's own, which knows no cloud
   */
  cloudControllerManager?: CloudControllerManager | "self-managed";
  /**
   * Kubernetes objects to apply once the API is up. One that is taken out of the list is deleted, if the library
   * created it. Where it holds data, that needs `allowDataLoss`.
   * @default none
   */
  manifests?: pulumi.Input<pulumi.Input<object>[]>;
  /** @default each server keeps five snapshots on its disk, and takes two a day */
  backup?: pulumi.Input<BackupArgs>;
  /**
   * Puts the cluster back to a snapshot, on whichever machines are listed. It runs once, and may stay in the program.
   * @default none
   */
  restore?: pulumi.Input<RestoreArgs>;
  /**
   * Rotations to carry out.
   * @default none
   */
  rotate?: pulumi.Input<RotateArgs>;
  /**
   * While it is on, no edit and no flag of Pulumi's ends the cluster. To destroy the cluster, set it to `false` and run
   * `pulumi up` first. It is a plain value, not an Output.
   * @default true
   */
  deletionProtection?: boolean;
  /**
   * The volumes and objects that an update may delete though they hold data. `data/at-risk` gives their names.
   * A destroy deletes the cloud volumes that the last `pulumi up` had here, and keeps the others.
   * @default none
   * @example ["PersistentVolumeClaim/db/data-0", "Namespace/shop"]
   */
  allowDataLoss?: pulumi.Input<pulumi.Input<string>[]>;
}

/** @internal What a worker pool needs of its control plane. */
export interface Joinable {
  readonly scope: ClusterScope;
  readonly pool: Pool;
  readonly quorum: pulumi.Resource;
  readonly manifests: readonly pulumi.Resource[];
  readonly preflightArgs: ResourceArgs;
}

/** @internal */
export const joinables = new WeakMap<object, Joinable>();

const MS_TO_SEND = 50;

const whenDependentsAreSent = (resources: pulumi.Output<pulumi.Resource[]>): Promise<void> =>
  whenRegistered(resources).then(() => sleep(MS_TO_SEND));

/** The servers of a cluster, with embedded etcd. */
export class ControlPlane extends pulumi.ComponentResource {
  /** The admin's kubeconfig. It is a secret, and has been used to log in before it is handed out. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The API's URL. */
  readonly endpoint: pulumi.Output<string>;
  /** The address of the load balancer that `ingress` has on a cloud, for DNS. It outlives every node. */
  readonly ingressAddress: pulumi.Output<string | undefined>;
  /** Its IPv6 address, which a public one has on Hetzner. */
  readonly ingressIpv6Address: pulumi.Output<string | undefined>;
  /** The servers, once they are Ready. */
  declare readonly nodes: pulumi.Output<ClusterNode[]>;
  /** The release that the cluster runs. */
  readonly version: pulumi.Output<string>;
  /** The cluster's password, a secret. A snapshot of etcd cannot be restored without it. */
  readonly token: pulumi.Output<string>;
  /** The tokens that it had before, newest first. Older snapshots need them. A secret. */
  readonly formerTokens: pulumi.Output<string[]>;
  /** What a `WorkerPool` in another stack needs to join. A secret. */
  readonly join: pulumi.Output<JoinInfo>;

  constructor(name: string, args: ControlPlaneArgs, opts?: pulumi.ComponentResourceOptions) {
    super("kubewright:index:ControlPlane", name, {}, opts);
    const title = describeComponent({ role: "server", pool: name });
    const refuse: Refuse = (...refusal) => refuseArgument(this, title, ...refusal);
    args = guardSecrets(this, title, args);
    const { transform, cloudControllerManager: controller, addons: givenAddons, ...given } = args;
    if (controller !== undefined && controller !== "self-managed" && !(controller instanceof CloudControllerManager))
      refuse("cloudControllerManager", 'a CloudControllerManager or "self-managed"');
    const addons = readAddons(givenAddons, refuse);
    const { deletionProtection = true } = args;
    if (typeof deletionProtection !== "boolean")
      refuse("deletionProtection", "true or false", "Pass the value itself, not an Output or text.");
    const scope = new ClusterScope(name, this, controller, args.preflight, args.timeouts, deletionProtection);
    if (args.ingress !== undefined && args.machines instanceof MachineSource)
      scope.ingress = readIngressRequest(args.ingress);
    const pool = new Pool({
      name,
      role: "server",
      component: this,
      scope,
      refuse,
      args: given,
      addons: summarizeAddons(addons),
      addonArgs: givenAddons,
      transform,
      opts,
    });
    const { cluster, nodes: servers } = pool;
    const token = pool.secrets.apply((result) => result?.token);
    const snapshot = cluster.apply((known) => known?.requests?.restore);
    // A CNI gives each pod its MTU once, so the distribution's charts get their values before any pod starts.
    const chartConfigs = pool.secrets.apply((result) => {
      const configs = result?.objects?.filter(({ kind }) => kind === "HelmChartConfig" || kind === "Secret") ?? [];
      return configs.length > 0 ? configs : undefined;
    });

    const hosts = pool.eachMachine((id) => pool.declareHost(id)).apply((made) => [...made.values()]);
    const quorum = pool.declare(
      "Quorum",
      undefined,
      {
        spec: { servers: servers.specs, controller: cluster.apply((known) => known?.controller), snapshot },
        secrets: { token, servers: servers.secrets, chartConfigs },
        ...describeCleanup(scope, args.allowDataLoss),
      },
      hosts,
    );
    // The engine takes resources in the order in which they come. The servers should not queue behind every worker.
    if (!isPreview()) {
      scope.serversFirst = whenDependentsAreSent(hosts);
      scope.controlPlaneFirst = whenDependentsAreSent(pulumi.output([quorum]));
    }
    const manifests = declareManifests(pool, args, addons, quorum);
    const { apiFilter, ingress } = pool.fromCloud ?? {};
    const filter = apiFilter && { daemonSet: apiFilter.daemonSet, ranges: apiFilter.ranges };
    const kubeconfig = { name, endpoint: cluster.apply((known) => known?.endpoint), filter };
    const readiness = pool.declareReadiness({ spec: { kubeconfig }, after: quorum.result }, [quorum, ...manifests]);
    const { registries, httpProxy, trustedCas, airGap, drain, osUpdate } = args;
    const preflightArgs = {
      cluster,
      ssh: args.ssh,
      // The compiler names an inherited option that is missing here.
      supply: { registries, httpProxy, trustedCas, airGap } satisfies Record<keyof SupplyArgs, unknown>,
      rollout: { drain, osUpdate } satisfies Record<keyof RolloutArgs, unknown>,
      specs: pool.spec.apply((result) => result?.nodes),
      secrets: servers.secrets,
    };
    joinables.set(this, { scope, pool, quorum, manifests, preflightArgs });

    // A value that the preflight could not resolve must be unknown in a preview, and Readiness's result is unknown then.
    const whenReady = (value: pulumi.Output<string | undefined>): pulumi.Output<string> =>
      pulumi.all([value, readiness.result]).apply(([text]) => text ?? "");
    this.kubeconfig = pulumi.secret(readiness.secretResult.apply((result) => readText(result, "kubeconfig")));
    this.endpoint = whenReady(cluster.apply((known) => known?.endpoint?.url));
    this.ingressAddress = pulumi.output(ingress?.address);
    this.ingressIpv6Address = pulumi.output(ingress?.ipv6Address);
    this.version = whenReady(cluster.apply((known) => known?.version));
    this.token = pulumi.secret(whenReady(token));
    this.formerTokens = pulumi.secret(pool.secrets.apply((result) => result?.formerTokens ?? []));
    this.join = pulumi.secret(
      pulumi
        .all([pool.spec, pool.secrets, this.kubeconfig])
        .apply(async (known) => (await import("./join.js")).describeJoin(...known)),
    );
    defineLazyNodes(this, pool.declareAfterJoin(readiness));
    this.registerOutputs({ endpoint: this.endpoint, version: this.version });
  }

  /**
   * The admin's kubeconfig for an API that only SSH reaches. It works while `kubewright tunnel` listens on that port, as
   * in `kubewright tunnel -- pulumi up`.
   */
  getTunnelKubeconfig(port: number = DEFAULT_TUNNEL_PORT): pulumi.Output<string> {
    return this.kubeconfig.apply((text) => text.replace(/^( +server: ).*$/m, `$1${formatTunnelUrl(port)}`));
  }
}
