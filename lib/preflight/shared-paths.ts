import type { End, Path } from "../checks/reachability";
import type { HostSession } from "../host/session";
import type { PathResults } from "./path-probe";

type Sessions = ReadonlyMap<End, HostSession>;

/** One pool's paths, and the means to try them. */
export interface PathTrial {
  readonly paths: readonly Path[];
  readonly sessions: Sessions;
  /** All of the cluster's servers, also those that take no part. */
  readonly servers: readonly Pick<End, "survey">[];
  /** The paths that these workers of other pools need. */
  readonly listPathsOf: (workers: readonly End[]) => Path[];
  readonly probe: (paths: readonly Path[], sessions: Sessions) => Promise<PathResults>;
}

const getWorker = ({ from, to }: Path): End => (from.role === "agent" ? from : to);

const getKey = ({ from, to, use, port, size }: Path): string =>
  JSON.stringify([...[from, to].map(({ survey }) => [survey.machineId, survey.address]), use, port, size]);

/**
 * The engine checks one pool at a time. So a new cluster's first worker pool tries the other pools' paths with its own.
 * Only what has passed is kept: a worker with any fault is tried again by its own pool alone, which reports it.
 */
export class SharedPaths {
  private readonly waiting = new Map<string, Sessions>();
  private readonly checked = new Set<string>();
  private readonly passed = new Set<string>();

  /** Takes the new workers of a pool that the engine has not come to. */
  offer(pool: string, workers: Sessions): void {
    if (!this.checked.has(pool)) this.waiting.set(pool, workers);
  }

  /** From now on the pool's nodes may start, and need their ports. */
  withdraw(pool: string): void {
    this.checked.add(pool);
    this.waiting.delete(pool);
  }

  /** Returns the results of this pool alone. */
  async probe(pool: string, trial: PathTrial): Promise<PathResults> {
    this.withdraw(pool);
    await this.probeWithOthers(trial);
    const untried = this.listUntried(trial);
    return untried.length > 0 ? trial.probe(untried, trial.sessions) : { blockages: [], unproved: new Map() };
  }

  /** A worker's paths are tried together or not at all. */
  private listUntried({ paths }: PathTrial): Path[] {
    const workers = new Set(paths.filter((path) => !this.passed.has(getKey(path))).map(getWorker));
    return paths.filter((path) => workers.has(getWorker(path)));
  }

  private async probeWithOthers(trial: PathTrial): Promise<void> {
    const own = this.listUntried(trial);
    if (own.length === 0) return;
    const others = this.takeWaiting(trial);
    if (others.size === 0) return;
    const paths = [...own, ...trial.listPathsOf([...others.keys()])];
    const { blockages, unproved } = await trial.probe(paths, new Map([...trial.sessions, ...others]));
    const blocked = new Set(blockages.map(getWorker));
    for (const path of paths)
      if (!blocked.has(getWorker(path)) && !unproved.has(path.from) && !unproved.has(path.to))
        this.passed.add(getKey(path));
  }

  /** Most paths need a server's help. A machine that is listed twice would be in its own way. */
  private takeWaiting({ sessions, servers }: PathTrial): Sessions {
    const ends = [...sessions.keys()];
    const taken = new Map<End, HostSession>();
    if (!ends.some(({ role }) => role === "server")) return taken;
    const seen = new Set([...ends, ...servers].flatMap(({ survey }) => [survey.machineId, survey.address]));
    for (const [end, session] of [...this.waiting.values()].flatMap((workers) => [...workers])) {
      const { machineId, address } = end.survey;
      if (!seen.has(machineId) && !seen.has(address)) taken.set(end, session);
      seen.add(machineId).add(address);
    }
    this.waiting.clear();
    return taken;
  }
}
