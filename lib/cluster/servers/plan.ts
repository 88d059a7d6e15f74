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
  /** It needs no restart. For a server that cannot be reached: nothing has changed for it. */
  readonly current: boolean;
  /** It has another release than the wanted one. */
  readonly outdated?: boolean;
  /** It has another token than the wanted one. */
  readonly oldToken?: boolean;
  /** A rotation of the token began on it, and has not ended. */
  readonly rotatingToken?: boolean;
  /** It has not been through the wanted rotation of the encryption key. */
  readonly oldKey?: boolean;
  /** Which restore its data goes back to. Absent or 0 for none. */
  readonly restoreRound?: number;
  /** The snapshot to restore is on its disk. */
  readonly hasSnapshot?: boolean;
}

export interface Restores {
  /** The last restore that state knows of. Its list of members is from after that one. */
  readonly recorded: number;
  /** The restore that the program asks for. */
  readonly wanted?: { readonly round: number; readonly inBucket: boolean };
}

export type Step =
  | {
      readonly kind:
        "found" | "join" | "restart" | "remove" | "snapshot" | "restore" | "rotate-key" | "rotate-token" | "seal-token";
      readonly id: string;
    }
  /** Servers that are down start together, since none becomes ready before a majority runs. */
  | { readonly kind: "revive" | "halt" | "discard"; readonly ids: readonly string[] };

export type Refusal = "unreachable" | "split" | "data-lost" | "no-quorum" | "last-copy" | "not-all-up" | "no-snapshot";

export type Plan = { readonly steps: readonly Step[] } | { readonly refusal: Refusal; readonly ids: readonly string[] };

type Single = Extract<Step, { id: string }>["kind"];

const idsOf = (servers: readonly Observed[]): string[] => servers.map(({ id }) => id);
const isMajority = (count: number, of: number): boolean => count > of / 2;
const refuse = (refusal: Refusal, about: readonly Observed[]): Plan => ({ refusal, ids: idsOf(about) });
const each = (kind: Single, some: readonly Observed[]): Step[] => some.map(({ id }) => ({ kind, id }));
const together = (kind: Exclude<Step["kind"], Single>, some: readonly Observed[]): Step[] =>
  some.length > 0 ? [{ kind, ids: idsOf(some) }] : [];
const after = (steps: readonly Step[], rest: Plan): Plan =>
  "refusal" in rest ? rest : { steps: [...steps, ...rest.steps] };

export const restoreRoundOf = (servers: readonly Observed[]): number =>
  Math.max(0, ...servers.map(({ datastore, restoreRound = 0 }) => (datastore ? restoreRound : 0)));

/** Decides how to get from the servers as they are to the servers that are wanted, one change at a time. */
export function plan(servers: readonly Observed[], { recorded, wanted }: Restores = { recorded: 0 }): Plan {
  const newest = Math.max(restoreRoundOf(servers), recorded);
  if (wanted !== undefined && wanted.round > newest) return planRestore(servers, wanted);

  // Whatever was there before a restore is no part of the cluster, be it data on a disk or a member in state.
  const superseded = servers.filter(({ datastore, restoreRound = 0 }) => datastore && restoreRound < newest);
  const present = servers.map((server) =>
    superseded.includes(server) || (newest > recorded && !server.datastore)
      ? { ...server, recorded: false, datastore: false, serving: false }
      : server,
  );
  if (newest > 0 && !present.some(({ datastore }) => datastore))
    return refuse(
      "data-lost",
      servers.filter((server) => server.recorded),
    );
  return after(together("discard", superseded), planChange(present));
}

/** Every other server keeps its data until the restore has worked. */
function planRestore(servers: readonly Observed[], { round, inBucket }: NonNullable<Restores["wanted"]>): Plan {
  const wanted = servers.filter((server) => server.wanted);
  const absent = wanted.filter(({ reachable }) => !reachable);
  if (absent.length > 0) return refuse("unreachable", absent);
  const lead = wanted.find(({ hasSnapshot }) => hasSnapshot) ?? (inBucket ? wanted[0] : undefined);
  if (lead === undefined) return refuse("no-snapshot", wanted);

  const restored = servers.map((server): Observed => {
    const { id, name, address } = server;
    const base = { id, name, address, wanted: true, recorded: false, reachable: true, serving: false, current: false };
    return server === lead ? { ...base, datastore: true, restoreRound: round, rotatingToken: true } : server;
  });
  return after(
    [
      ...each("snapshot", servers.filter(({ serving }) => serving).slice(0, 1)),
      ...together(
        "halt",
        servers.filter((server) => server.datastore && server !== lead),
      ),
      { kind: "restore", id: lead.id },
    ],
    plan(restored),
  );
}

function planChange(servers: readonly Observed[]): Plan {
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
  const absent = members.filter((server) => server.wanted && !server.reachable);

  // A server that starts with a token or key which the datastore does not have yet exits.
  const newToken = holders.every(({ oldToken }) => oldToken);
  const newKey = holders.every(({ oldKey }) => oldKey);
  if ((newToken || newKey) && absent.length + revived.length > 0) return refuse("not-all-up", [...absent, ...revived]);
  // One server has the new secrets first. It restarts before the others, which then get them from it.
  const lead =
    alive.find(({ rotatingToken }) => rotatingToken) ??
    (alive.some(({ oldKey }) => oldKey) ? alive.find(({ oldKey }) => !oldKey) : undefined) ??
    (newToken || newKey ? (alive.find(({ wanted }) => wanted) ?? alive[0]) : undefined);
  const leading = lead === undefined ? [] : [lead];
  const sealing = newToken || lead?.rotatingToken ? leading : [];
  // A server that leaves has to restart too, where it is the one that newcomers will get their secrets from.
  const stale = alive.filter(
    (server) => server.serving && (server.wanted || server === lead) && (!server.current || newToken || newKey),
  );

  // With a member that stays down, each further server that stops or leaves has to be paid for.
  const size = alive.length + absent.length;
  const disturbs = stale.length > 0 && !isMajority(alive.length - 1, size);
  const shrinks = leavers.length > 0 && !isMajority(alive.length - leavers.length, size - leavers.length);
  if (absent.length > 0 && (disturbs || shrinks || newcomers.length > 0)) return refuse("no-quorum", absent);
  if (inTheWay.length === alive.length) return refuse("last-copy", inTheWay);

  const risky = newKey || holders.every(({ outdated }) => outdated);
  return {
    steps: [
      ...each("snapshot", risky ? alive.filter(({ serving }) => serving).slice(0, 1) : []),
      ...together("revive", revived),
      ...each("remove", dead),
      ...each("rotate-key", newKey ? leading : []),
      ...each("rotate-token", newToken ? leading : []),
      ...each(
        "restart",
        stale.filter((server) => server === lead),
      ),
      ...each("seal-token", sealing),
      // Older snapshots need the older token.
      ...each("snapshot", sealing),
      ...each(
        "restart",
        stale.filter((server) => server !== lead),
      ),
      ...each("remove", inTheWay),
      ...each("join", newcomers),
      ...each(
        "remove",
        leavers.filter((leaver) => !inTheWay.includes(leaver)),
      ),
    ],
  };
}
