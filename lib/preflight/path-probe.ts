import { randomBytes } from "node:crypto";
import { once, setMaxListeners } from "node:events";
import type { Blockage, End, Path } from "../checks/reachability";
import { ignoreDiagnosticError } from "../cluster/run";
import {
  type Attempt,
  explainDial,
  formatSocket,
  type PathQuery,
  probePathsScript,
  type Socket,
  stopListenersScript,
} from "../host/path-probe";
import type { HostSession } from "../host/session";
import { getOrCreate } from "../util/cache";
import { poll } from "../util/poll";

const SECONDS = { toListen: 60, toSend: 20, toArrive: 0.5 };
const RESENDS = 3;
const SMALL_PACKET = 200;
/** The MTUs of common links and tunnels. Where the largest packet is lost, these show what does fit. */
const COMMON_MTUS = [1500, 1492, 1450, 1420, 1400, 1350, 1300, 1280, 1200, 1000, 576, SMALL_PACKET];

export interface PathProbeOptions {
  /** Whether a machine's ports can be bound for a moment, if it has no node. */
  readonly mayBind: (end: End) => boolean;
  readonly hasSharedOverlay: boolean;
  readonly timeoutScale: number;
}

export interface PathResults {
  readonly blockages: readonly Blockage[];
  /** Why a machine could not do its part. */
  readonly unproved: ReadonlyMap<End, string>;
}

const toSocket = ({ to, port, use }: Path): Socket => ({
  protocol: use === "overlay" ? "udp" : "tcp",
  address: to.survey.address,
  port,
});

const waitUntil = (holds: () => boolean, seconds?: number): Promise<boolean> =>
  poll(() => Promise.resolve(holds()), { until: Boolean, seconds, pauseMs: () => 10 });

/**
 * Tries paths between machines. The servers listen first. Then each worker listens and sends in one command, which ends
 * when its server's datagram arrives. What a listener receives comes back over SSH, so each direction is tried by itself.
 */
export class PathProbe {
  private readonly mark = randomBytes(12).toString("hex");
  private readonly giveUp = new AbortController();
  private readonly commands = new Map<End, Promise<unknown>[]>();
  private readonly stopped = new Set<End>();
  /** By socket: whether its listener is up, or has ended. */
  private readonly listeners = new Map<string, boolean>();
  /** By the index of its path: why a connection failed, and the largest datagram that has arrived. */
  private readonly failures = new Map<number, string | undefined>();
  private readonly arrivals = new Map<number, number>();
  private readonly unproved = new Map<End, string>();
  /** The machines whose listener ended while a datagram was awaited. What they have sent still counts. */
  private readonly endedEarly = new Map<End, string>();

  constructor(
    private readonly paths: readonly Path[],
    private readonly sessions: ReadonlyMap<End, HostSession>,
    private readonly options: PathProbeOptions,
  ) {}

  async run(): Promise<PathResults> {
    setMaxListeners(0, this.giveUp.signal);
    const ends = [...this.sessions.keys()];
    const servers = ends.filter(({ role }) => role === "server");
    const workers = ends.filter(({ role }) => role === "agent");
    try {
      await Promise.all(servers.map((end) => this.start(end, this.listSockets(end), [])));
      await Promise.all(workers.map((end) => this.start(end, this.listSockets(end), this.listAttempts(end))));
      await Promise.all([
        ...servers.filter((end) => this.hasHeardAll(end)).map((end) => this.stopListening(end)),
        ...servers.map((end) => this.start(end, [], this.listAttempts(end))),
      ]);
      for (let round = 0; !(await this.awaitArrivals()) && round < RESENDS; round++)
        await Promise.all(ends.map((end) => this.start(end, [], this.listResends(end))));
      const blockages = this.paths.flatMap((path, id) => this.judge(path, id));
      return { blockages, unproved: new Map([...this.endedEarly, ...this.unproved]) };
    } finally {
      await Promise.all(ends.map((end) => this.stop(end)));
      this.giveUp.abort();
    }
  }

  /** A listener tells a firewall that rejects from a port that is not open yet. The kubelet's is not worth one. */
  private listSockets(end: End): Socket[] {
    const { mayBind, hasSharedOverlay } = this.options;
    const inbound = this.paths.filter(
      ({ to, use }) => to === end && (mayBind(end) ? use !== "kubelet" : use === "overlay" && hasSharedOverlay),
    );
    return [...new Map(inbound.map(toSocket).map((socket) => [formatSocket(socket), socket])).values()];
  }

  private isListening(path: Path): boolean {
    return this.listeners.get(formatSocket(toSocket(path))) === true;
  }

  private isAwaited(path: Path, id: number): boolean {
    const { from, size } = path;
    return size !== undefined && this.isListening(path) && !this.unproved.has(from) && this.arrivals.get(id) !== size;
  }

  /** Whether a server's listeners have done their part, once the workers have made their attempts. */
  private hasHeardAll(end: End): boolean {
    return this.paths.every((path, id) => path.to !== end || (path.from.role === "agent" && !this.isAwaited(path, id)));
  }

  private listAttempts(end: End): Attempt[] {
    return this.paths.flatMap((path, id) =>
      path.from === end && (path.size === undefined || this.isAwaited(path, id))
        ? [{ ...toSocket(path), id, size: path.size }]
        : [],
    );
  }

  /** A datagram can be lost by chance, or be the one from which its sender learns to send fragments. */
  private listResends(end: End): Attempt[] {
    return this.listAttempts(end).flatMap(({ size: full, ...attempt }) => {
      if (full === undefined) return [];
      const smaller = this.arrivals.has(attempt.id) ? COMMON_MTUS.filter((mtu) => mtu < full) : [SMALL_PACKET];
      return [full, ...smaller].map((size) => ({ ...attempt, size }));
    });
  }

  private awaitArrivals(): Promise<boolean> {
    const hasAll = (): boolean => !this.paths.some((path, id) => this.isAwaited(path, id));
    return waitUntil(hasAll, SECONDS.toArrive * this.options.timeoutScale);
  }

  private markClosed(end: End, socket: string): void {
    const isCutOff = (path: Path, id: number): boolean =>
      path.to === end && this.isAwaited(path, id) && formatSocket(toSocket(path)) === socket;
    if (this.paths.some(isCutOff)) this.endedEarly.set(end, "it stopped listening too soon");
    this.listeners.set(socket, false);
  }

  private read(end: End, line: string): void {
    const [kind, subject = "", value = "", ...rest] = line.split(" ");
    const id = Number(subject);
    const path = this.paths[id];
    if (kind === "listening") this.listeners.set(subject, true);
    else if (kind === "closed") this.markClosed(end, subject);
    else if (kind === "lacks") this.unproved.set(end, `it has no ${subject}`);
    else if (kind === "arrived") this.arrivals.set(id, Math.max(this.arrivals.get(id) ?? 0, Number(value)));
    else if (kind === "dialled" && path)
      this.failures.set(id, explainDial(value, rest.join(" "), this.isListening(path)));
  }

  /** Resolves once the machine listens and has made its attempts. Its command goes on for as long as it listens. */
  private async start(end: End, listen: readonly Socket[], attempts: readonly Attempt[]): Promise<void> {
    const session = this.sessions.get(end);
    if (session === undefined || listen.length + attempts.length === 0) return;
    const id = end.role === "agent" ? this.paths.findIndex(({ to, use }) => to === end && use === "overlay") : -1;
    const awaited = this.paths[id];
    const last = awaited && { ...toSocket(awaited), id, size: awaited.size };
    const { mayBind, hasSharedOverlay } = this.options;
    const query: PathQuery = { mark: this.mark, listen, attempts, last, mayBind: mayBind(end), hasSharedOverlay };
    let [isDone, hasEnded] = [false, false];
    const command = session
      .attempt({
        name: "try the paths to the other machines",
        script: probePathsScript(query),
        seconds: SECONDS.toListen * this.options.timeoutScale,
        orUnprivileged: true,
        signal: this.giveUp.signal,
        onLine: (line) => (line === "done" ? (isDone = true) : this.read(end, line)),
      })
      .catch(ignoreDiagnosticError)
      .finally(() => {
        hasEnded = true;
        for (const socket of listen) this.markClosed(end, formatSocket(socket));
      });
    getOrCreate(this.commands, end, () => []).push(command);
    const isReady = (): boolean => isDone && listen.every((socket) => this.listeners.has(formatSocket(socket)));
    await waitUntil(() => hasEnded || isReady(), SECONDS.toSend * this.options.timeoutScale);
    if (!isReady() && !(hasEnded && (await command)?.ok)) this.unproved.set(end, "the probe did not run to its end");
  }

  private judge(path: Path, id: number): Blockage[] {
    if (this.isAwaited(path, id)) return [{ ...path, reason: "nothing arrives", largest: this.arrivals.get(id) }];
    const reason = this.failures.get(id);
    return reason === undefined ? [] : [{ ...path, reason }];
  }

  private async stopListening(end: End): Promise<void> {
    const isHeld = (path: Path, id: number): boolean =>
      path.to === end && this.isListening(path) && (end.role === "server" || this.arrivals.get(id) !== path.size);
    const signal = AbortSignal.timeout(SECONDS.toSend * this.options.timeoutScale * 1000);
    const step = { name: "stop listening", script: stopListenersScript(this.mark), orUnprivileged: true, signal };
    if (this.stopped.has(end) || !this.paths.some(isHeld)) return;
    if ((await this.sessions.get(end)?.attempt(step).catch(ignoreDiagnosticError))?.ok) this.stopped.add(end);
  }

  /** The install may need the ports at once, so this waits until they are free. */
  private async stop(end: End): Promise<void> {
    const signal = AbortSignal.timeout(SECONDS.toSend * this.options.timeoutScale * 1000);
    await this.stopListening(end);
    if (!signal.aborted) await Promise.race([Promise.all(this.commands.get(end) ?? []), once(signal, "abort")]);
  }
}
