import type { Layout } from "../host/layout";
import type { Artifact } from "../host/stage";
import type { Architecture, Node, Role } from "../spec/node";
import type { Config } from "../spec/pool";

export interface Release {
  readonly checksumsUrl: string;
  readonly binary: Artifact;
  /** The system's container images, for a machine that cannot pull them. */
  readonly images: Artifact;
}

/** How a node gets into a cluster. */
export type Entry =
  { readonly kind: "found" } | { readonly kind: "join"; readonly url: string; readonly token: string };

/** What the servers' config means for the whole cluster. */
export interface ClusterTraits {
  readonly apiPort: number;
  readonly joinPort: number;
  readonly podCidrs: readonly string[];
  readonly serviceCidrs: readonly string[];
  /** False where the user brings the CNI. */
  readonly hasNetwork: boolean;
  /** False where the distribution's own cloud controller is off. */
  readonly hasOwnController: boolean;
  readonly modules: readonly string[];
}

/** All that differs between distributions. Everything here is data, or a pure function. */
export interface Distribution {
  readonly title: string;
  readonly versionSuffix: string;
  readonly defaultChannel: string;
  channelUrl(channel: string, mirror: string | undefined): string;
  release(version: string, architecture: Architecture, mirror: string | undefined): Release;

  layout(role: Role, config: Config): Layout;
  unit(role: Role): string;
  /** `token` is the cluster's, and only a server gets it. */
  config(node: Node, token: string | undefined): Config;
  joinConfig(node: Node, entry: Entry): Config;
  /** Adds what makes a node wait for an external cloud controller, and keeps the built-in one out of its way. */
  withExternalController(config: Config, role: Role): Config;
  traits(config: Config): ClusterTraits;
  /** Keys of `config` that the user may not set, and what to do instead. */
  readonly reservedKeys: Readonly<Record<string, string>>;
  /** Keys that cannot change once a node is installed, with their defaults. */
  readonly fixedKeys: Readonly<Record<string, string>>;
  /** Keys that all servers share and that cannot change once the cluster is founded, with their defaults. */
  readonly clusterKeys: Readonly<Record<string, string>>;

  ports(role: Role, config: Config): readonly number[];
  readonly memoryMiB: Readonly<Record<Role, number>>;
  readonly selinuxPolicy: { readonly file: string; readonly package: string };

  /** The words that run kubectl on a server, without a kubeconfig. */
  readonly kubectl: readonly string[];
  kubeconfigFile(config: Config): string;
  /** The file on a server with the token, CA hash included, that a node of this role joins with. */
  tokenFile(role: Role, config: Config): string;
  /** The agents' password, which does not let them join as servers. */
  agentToken(token: string): string;
  nodePasswordSecret(nodeName: string): string;
  readonly etcdRemoval: { readonly request: string; readonly done: string };
  /** Journal lines that the service repeats for ever without exiting. */
  readonly hopeless: RegExp;
  /** The line of a service that has registered, and will not report ready before a cloud controller has seen its node. */
  readonly awaitsController: RegExp;
}
