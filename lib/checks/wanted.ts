import { itemsOf } from "../distributions/config";
import type { Distribution } from "../distributions/distribution";
import type { Facts } from "../host/facts";
import type { ClusterTraits } from "../spec/cluster";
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
  readonly name?: string;
  readonly privateAddress?: string;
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

/** Left to itself, a node takes the first address of the interface that has the default route, in that route's family. */
export const addressOf = ({ addresses, defaultRoute }: Facts, wanted: Wanted): string | undefined =>
  givenAddress(wanted) ??
  addresses.find(
    (local) => local.interface === defaultRoute?.interface && local.address.includes(":") === defaultRoute.ipv6,
  )?.address;
