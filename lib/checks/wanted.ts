import { itemsOf } from "../distributions/config";
import type { Distribution } from "../distributions/distribution";
import type { Facts, LocalAddress } from "../host/facts";
import type { Outfit } from "../platform/outfit";
import { sameIp } from "../spec/address";
import type { ClusterTraits } from "../spec/cluster";
import { familyOf } from "../spec/network";
import type { Role } from "../spec/node";
import type { Config } from "../spec/pool";

/** What a machine is to become. A rule that needs a field which is not known yet does not run. */
export interface Wanted {
  readonly distribution: Distribution;
  readonly role: Role;
  readonly clusterId: string;
  readonly version?: string;
  readonly traits?: ClusterTraits;
  readonly config: Config;
  /** What the typed options ask for beside `config`. */
  readonly outfit?: Outfit;
  readonly name?: string;
  readonly privateAddress?: string;
  /** The addresses that the last run told it. */
  readonly nodeIps?: readonly string[];
  readonly adopt?: boolean;
  /** The round of the restore that the program names. */
  readonly restoreRound?: number;
}

/** Our record on the machine, if it is this cluster's. */
export const ownClaim = (facts: Facts, wanted: Wanted): Facts["claim"] =>
  facts.claim?.clusterId === wanted.clusterId ? facts.claim : undefined;

/** A node keeps the name under which it joined, whatever becomes of the host name. */
export const nodeNameOf = (facts: Facts, wanted: Wanted): string =>
  wanted.name ?? ownClaim(facts, wanted)?.nodeName ?? facts.existing?.nodeName ?? facts.hostname.toLowerCase();

export const givenAddress = (wanted: Wanted): string | undefined =>
  wanted.privateAddress ?? itemsOf(wanted.config, "node-ip")[0];

const isToldAddress = ({ outfit }: Wanted): boolean => (outfit?.cluster.families ?? outfit?.interface) !== undefined;

/**
 * The best first. A node that is told its addresses keeps them, and gets none that will lapse: Linux lists the newest
 * IPv6 address first, which is a temporary one where there are such. The virtual IP may be on any server.
 */
function addressesOn({ addresses }: Facts, wanted: Wanted, link: string | undefined): string[] {
  const rank = ({ address, lapsing }: LocalAddress): number => {
    if (sameIp(address, wanted.outfit?.cluster.virtualIp ?? "")) return 3;
    if (!isToldAddress(wanted)) return 0;
    return lapsing ? 2 : Number(!wanted.nodeIps?.includes(address));
  };
  const own = addresses.filter((local) => local.interface === link);
  return own.sort((a, b) => rank(a) - rank(b)).map(({ address }) => address);
}

/** Left to itself, a node takes the first address of the interface that has the default route, in that route's family. */
export function addressOf(facts: Facts, wanted: Wanted): string | undefined {
  const { defaultRoute } = facts;
  const primary = wanted.outfit?.cluster.families?.[0];
  const own = addressesOn(facts, wanted, wanted.outfit?.interface ?? defaultRoute?.interface);
  const family = primary ?? (defaultRoute?.ipv6 ? "IPv6" : "IPv4");
  const any = isToldAddress(wanted) ? own[0] : undefined;
  return givenAddress(wanted) ?? own.find((address) => familyOf(address) === family) ?? any;
}

export const interfaceOf = (facts: Facts, wanted: Wanted): string | undefined =>
  facts.addresses.find((local) => sameIp(local.address, addressOf(facts, wanted) ?? ""))?.interface;

/** The addresses that a node has to be told: one in each family of the pod ranges, or that of its `interface`. */
export function nodeIpsOf(facts: Facts, wanted: Wanted): string[] | undefined {
  const { outfit, config } = wanted;
  const address = addressOf(facts, wanted);
  if (address === undefined || !isToldAddress(wanted)) return undefined;
  if (itemsOf(config, "node-ip").length > 0) return itemsOf(config, "node-ip");
  const own = [address, ...addressesOn(facts, wanted, interfaceOf(facts, wanted))];
  return outfit?.cluster.families?.flatMap((family) => own.find((one) => familyOf(one) === family) ?? []) ?? [address];
}
