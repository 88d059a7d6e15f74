import type { Diagnostic } from "../diagnostics/diagnostic";
import { distributions } from "../distributions";
import { flagOf } from "../distributions/config";
import { databaseOf } from "../spec/datastore";
import type { Kubelet } from "../spec/kubelet";
import type { Role } from "../spec/node";
import type { ClusterOptions, NodeOptions } from "../spec/platform";
import type { Config, DistributionName } from "../spec/pool";
import type { ClusterSetup, NodeSetup, PlacedFile } from "../spec/setup";
import type { HostFile, Supply } from "../spec/supply";
import { digestOf } from "../spec/token";
import { flannelParts } from "./cni";
import { dialects } from "./dialect";
import { kubeletParts, mergeKubelet } from "./kubelet";
import { combine } from "./part";
import { proxyFiles, proxyVariables } from "./proxy";
import { registriesPart } from "./registries";
import { authorityFiles, ownFile, serverParts } from "./servers";

/** The options that hold for all machines of a pool. */
export interface PoolOutfit {
  readonly distribution: DistributionName;
  readonly role: Role;
  readonly options: ClusterOptions & NodeOptions;
  /** With what it inherits. */
  readonly supply: Supply;
  readonly cluster: ClusterSetup;
  /** What the cluster adds to NO_PROXY. */
  readonly direct: readonly string[];
  /** The archives of `airGap.images`. */
  readonly images: readonly { readonly name: string; readonly digest: string }[];
  /** The release's optional archives that the cluster needs. */
  readonly imageSets?: readonly string[];
}

/** All that the options ask of one machine, beside its config. */
export interface Outfit extends PoolOutfit {
  readonly kubelet: Kubelet;
  readonly interface?: string;
  /** Those that the options stand for, and those of `files`. */
  readonly ownFiles: readonly HostFile[];
  readonly userFiles: readonly HostFile[];
  readonly authorities: readonly HostFile[];
  readonly fixed: Readonly<Record<string, string>>;
  readonly proxy?: Record<string, string>;
}

const DEFAULT_NODE_PREFIX = 24;

/** The prefix length of a node's share of the IPv4 pod range, from a server's config. */
export function nodePrefixOf(config: Config): number {
  const flag = (name: string): string | undefined => flagOf(config, "kube-controller-manager-arg", name);
  return Number(flag("node-cidr-mask-size-ipv4") ?? flag("node-cidr-mask-size") ?? DEFAULT_NODE_PREFIX);
}

/** The CNI that a chart of ours installs. */
export const chartCniOf = (name: DistributionName, cni: ClusterSetup["cni"]): string | undefined =>
  cni && dialects[name].cni[cni].chart?.source && cni;

function fixedOf(name: DistributionName, options: ClusterOptions, authorities: readonly HostFile[]): Outfit["fixed"] {
  const database = options.datastore && databaseOf(options.datastore.endpoint);
  const cni = chartCniOf(name, options.network?.cni);
  const places = database?.servers.map(({ address, port }) => digestOf(JSON.stringify([address, port, database.name])));
  return {
    ...(cni && { "network.cni": cni }),
    ...(places && { datastore: places.sort().join(" ") }),
    ...(authorities.length > 0 && {
      certificateAuthorities: digestOf(
        JSON.stringify(authorities.filter(({ path }) => path.endsWith(".crt")).map(({ content }) => content)),
      ),
    }),
  };
}

/** etcd's members come and go, so it counts as the same one while any of them stays. */
export const isKept = (before: string | undefined, now: string | undefined): boolean =>
  before?.split(" ").some((part) => now?.split(" ").includes(part)) ?? now === undefined;

/** One machine's config and outfit, from its raw config and its own options. */
export function outfitOf(
  pool: PoolOutfit,
  machine: NodeOptions,
  raw: Config,
): { config: Config; outfit: Outfit; problems: Diagnostic[] } {
  const { distribution: name, options, supply, cluster } = pool;
  const kubelet = mergeKubelet(options.kubelet, machine.kubelet);
  const parts = [
    ...serverParts(name, options, raw),
    ...flannelParts(name, cluster.cni, cluster.mtu),
    ...kubeletParts(kubelet),
    ...(supply.registries ? [registriesPart(name, supply.registries)] : []),
  ];
  const { config, problems } = combine(raw, parts);
  const authorities = authorityFiles(name, options.certificateAuthorities, raw);
  const byPath = new Map([...(options.files ?? []), ...(machine.files ?? [])].map((file) => [file.path, file]));
  const outfit = {
    ...pool,
    kubelet,
    interface: machine.interface ?? options.interface,
    ownFiles: [...parts.flatMap(({ files = [] }) => files), ...ownFile(name, "trusted-cas.crt", supply.trustedCas)],
    userFiles: [...byPath.values()],
    authorities,
    fixed: fixedOf(name, options, authorities),
    proxy: supply.httpProxy ? proxyVariables(supply.httpProxy, pool.direct) : undefined,
  };
  return { config, outfit, problems };
}

export const placed = ({ path, mode, content }: HostFile): PlacedFile => ({ path, mode, digest: digestOf(content) });

/** A digest of what the machine is checked against, and which is not in its config. Absent where there is nothing. */
export function askedOf(outfit: Outfit): string | undefined {
  const { role, cluster, options, supply, images, fixed } = outfit;
  const files = [...outfit.ownFiles, ...outfit.userFiles].map((file) => JSON.stringify(placed(file))).sort();
  const asked = JSON.stringify({
    files: files.length > 0 ? files : undefined,
    images: images.length > 0 ? images : undefined,
    airGap: supply.airGap ? [supply.airGap, outfit.imageSets] : undefined,
    proxy: outfit.proxy,
    interface: outfit.interface,
    mtu: cluster.mtu,
    families: cluster.families,
    chartCni: chartCniOf(outfit.distribution, cluster.cni),
    virtualIp: options.virtualIp && [options.virtualIp.address, options.virtualIp.interface],
    nodePrefixLength: options.network?.nodePrefixLength,
    ...(role === "server" && fixed),
  });
  return asked === "{}" ? undefined : digestOf(asked);
}

/** What state keeps of an outfit, and the texts that it leaves out. `own` is the machine's subnet, for NO_PROXY. */
export function setupOf(
  outfit: Outfit,
  config: Config,
  own: readonly string[],
): { setup?: NodeSetup; texts: string[] } {
  const { distribution: name, supply, authorities } = outfit;
  const asked = askedOf(outfit);
  if (asked === undefined) return { texts: [] };
  const { unitFile, imagesDir } = distributions[name].layout(outfit.role, config);
  const proxy = supply.httpProxy ? proxyVariables(supply.httpProxy, [...outfit.direct, ...own]) : undefined;
  const files = [...outfit.ownFiles, ...outfit.userFiles, ...(proxy ? proxyFiles(name, unitFile, proxy) : [])];
  const images = outfit.images.map(({ name: file, digest }) => ({
    path: `${imagesDir}/${digest.slice(0, 12)}-${file.replace(/[^\w.-]/g, "_")}`,
    mode: "600",
    digest,
  }));
  return {
    setup: {
      asked,
      files: [...files.map(placed), ...images].sort((a, b) => (a.path < b.path ? -1 : 1)),
      authorities: authorities.map(placed),
      proxy,
      trustedCas: supply.trustedCas && digestOf(supply.trustedCas),
      releaseFolder: supply.airGap?.folder,
      chartCni: chartCniOf(name, outfit.cluster.cni) ? true : undefined,
      fixed: { ...outfit.fixed },
    },
    texts: [...files, ...authorities].map(({ content }) => content),
  };
}
