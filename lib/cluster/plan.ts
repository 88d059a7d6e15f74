/** What was seen of one server. */
export interface Observed {
  /** The machine's id. */
  readonly id: string;
  readonly name: string;
  readonly address: string;
  /** It is in the program. */
  readonly wanted: boolean;
  /** State says that it has been a member. */
  readonly recorded: boolean;
  readonly reachable: boolean;
  readonly datastore: boolean;
  /** A digest of its cluster's CA. */
  readonly authority?: string;
  /** Its API is ready, which shows that it is part of a quorum. */
  readonly serving: boolean;
  /** It runs with the wanted files. For a server that cannot be reached: nothing has changed for it. */
  readonly current: boolean;
}

export type Step =
  | { readonly kind: "found" | "join" | "restart" | "remove"; readonly id: string }
  /** Servers that are down start together, since none becomes ready before a majority runs. */
  | { readonly kind: "revive"; readonly ids: readonly string[] };

export type Refusal = "unreachable" | "split" | "data-lost" | "no-quorum" | "last-copy";

export type Plan = { readonly steps: readonly Step[] } | { readonly refusal: Refusal; readonly ids: readonly string[] };

const idsOf = (servers: readonly Observed[]): string[] => servers.map(({ id }) => id);
const isMajority = (count: number, of: number): boolean => count > of / 2;

/** Decides how to get from the servers as they are to the servers that are wanted, one change at a time. */
export function plan(servers: readonly Observed[]): Plan {
  const refuse = (refusal: Refusal, about: readonly Observed[]): Plan => ({ refusal, ids: idsOf(about) });
  const each = (kind: "join" | "restart" | "remove", some: readonly Observed[]): Step[] =>
    some.map(({ id }) => ({ kind, id }));

  const blocked = servers.filter(
    (server) => server.wanted && !server.reachable && !(server.recorded && server.current),
  );
  if (blocked.length > 0) return refuse("unreachable", blocked);

  const holders = servers.filter((server) => server.datastore);
  const members = servers.filter((server) => server.datastore || server.recorded);
  const newcomers = servers.filter((server) => server.wanted && server.reachable && !server.datastore);
  if (new Set(holders.flatMap(({ authority }) => authority ?? [])).size > 1) return refuse("split", holders);
  if (holders.length === 0) {
    const [founder, ...others] = newcomers;
    if (members.length > 0 || founder === undefined) return refuse("data-lost", members);
    return { steps: [{ kind: "found", id: founder.id }, ...each("join", others)] };
  }

  const hasQuorum = servers.some((server) => server.serving);
  const revived = holders.filter((server) => !server.serving && (server.wanted || !hasQuorum));
  if (!hasQuorum && !isMajority(holders.length, members.length))
    return refuse(
      "no-quorum",
      members.filter((server) => !server.datastore),
    );

  const alive = holders.filter((server) => server.serving || revived.includes(server));
  // etcd admits no member while another is down, so the dead go first. One that lost its data comes back as new.
  const dead = members.filter((server) => !alive.includes(server) && (!server.wanted || server.reachable));
  const leavers = alive.filter((server) => !server.wanted);
  const inTheWay = leavers.filter((leaver) =>
    newcomers.some(({ name, address }) => name === leaver.name || address === leaver.address),
  );
  const stale = alive.filter((server) => server.wanted && server.serving && !server.current);

  // With a member that stays down, each further server that stops or leaves has to be paid for.
  const absent = members.filter((server) => server.wanted && !server.reachable);
  const size = alive.length + absent.length;
  const disturbs = stale.length > 0 && !isMajority(alive.length - 1, size);
  const shrinks = leavers.length > 0 && !isMajority(alive.length - leavers.length, size - leavers.length);
  if (absent.length > 0 && (disturbs || shrinks || newcomers.length > 0)) return refuse("no-quorum", absent);
  if (inTheWay.length === alive.length) return refuse("last-copy", inTheWay);

  return {
    steps: [
      ...(revived.length > 0 ? [{ kind: "revive", ids: idsOf(revived) } as const] : []),
      ...each("remove", dead),
      ...each("restart", stale),
      ...each("remove", inTheWay),
      ...each("join", newcomers),
      ...each(
        "remove",
        leavers.filter((leaver) => !inTheWay.includes(leaver)),
      ),
    ],
  };
}
