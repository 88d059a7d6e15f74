import { setTimeout as sleep } from "node:timers/promises";
import { findOwnClaim } from "../../checks/desired-node";
import { checkBlockages, type End, hasSharedOverlay, listPaths } from "../../checks/reachability";
import { locateNode } from "../../cluster/nodes/installation";
import { getConnectOptions, ignoreDiagnosticError } from "../../cluster/run";
import { type Diagnostic, info, isError } from "../../diagnostics/diagnostic";
import type { HostSession } from "../../host/session";
import type { Access } from "../../spec/state/access";
import type { Node } from "../../spec/state/node";
import { getTimeoutScale } from "../../spec/timeouts";
import { isKnown } from "../../spec/unknown";
import { Semaphore } from "../../util/semaphore";
import type { Context, ProbedContext, ProbedMachine } from "../context";
import { PathProbe } from "../path-probe";
import { isWaived } from "../request";
import type { PathTrial } from "../shared-paths";

const SECONDS_FOR_PEER = 5;

/** The pools would all listen at the same ports of the same server, so they take turns. */
const turns = new Semaphore(1);

interface Peer extends End {
  /** Absent for a machine that has not answered in this run. */
  readonly access?: Access;
}

export const hasNoNode = ({ facts, desired }: ProbedMachine): boolean =>
  facts?.installed.running.length === 0 && findOwnClaim(facts, desired)?.nodeName === undefined;

function listOwnPeers({ request, pool, machines }: ProbedContext, servers: readonly Node[]): Peer[] {
  const addresses = [...machines, ...servers].map(({ survey }) => survey?.address);
  return machines.flatMap((machine): Peer[] => {
    const { where, survey, facts, probe, access, desired, probeDiagnostics } = machine;
    if (!survey || !isKnown(access) || (request.role === "agent" && !facts)) return [];
    const isShared = addresses.indexOf(survey.address) !== addresses.lastIndexOf(survey.address);
    return [
      {
        where,
        role: request.role,
        survey,
        config: desired.config,
        state: facts ? (hasNoNode(machine) ? "new" : "changed") : "other",
        isFaulty: isShared || probeDiagnostics.some((one) => isError(one) && !isWaived(pool, one.code)),
        hasHook: desired.hasHook && hasNoNode(machine),
        access: probe && !facts ? undefined : access,
      },
    ];
  });
}

/** A peer that is down must not hold up the run, so it gets less time than a machine that is to change. */
async function connectPeer({ run, pool }: ProbedContext, peer: Peer): Promise<HostSession | undefined> {
  if (peer.access === undefined) return undefined;
  const options = { ...getConnectOptions(pool.timeouts), pins: peer.survey.pins };
  const session = run.hosts.connect(peer.access, peer.where, options).catch(ignoreDiagnosticError);
  const patience = SECONDS_FOR_PEER * getTimeoutScale(pool.timeouts.connect) * 1000;
  return peer.state === "other" ? Promise.race([session, sleep(patience, undefined, { ref: false })]) : session;
}

/** Only a new machine needs the help of unchanged ones: a server that of all the others, and a worker that of one. */
async function connectPeers(context: ProbedContext, peers: readonly Peer[]): Promise<Map<End, HostSession>> {
  const sessions = new Map<End, HostSession>();
  const add = async (peer: Peer): Promise<boolean> => {
    const session = await connectPeer(context, peer);
    if (session) sessions.set(peer, session);
    return session !== undefined;
  };
  for (const peer of peers) if (peer.state !== "other") await add(peer);
  const hasNew = peers.some(({ state, isFaulty }) => state === "new" && !isFaulty);
  const others = hasNew && !isWaived(context.pool, "network/blocked") ? peers.filter(isOther) : [];
  if (context.request.role === "server") await Promise.all(others.map(add));
  else for (const server of others) if (await add(server)) break;
  return sessions;
}

const isOther = ({ state }: End): boolean => state === "other";

/** The sound new workers of a pool, whose paths another pool may try for it. */
export function connectNewWorkers(context: ProbedContext): Promise<Map<End, HostSession>> {
  const peers = isWaived(context.pool, "network/blocked") ? [] : listOwnPeers(context, []);
  return connectPeers(
    context,
    peers.filter(({ state, isFaulty }) => state === "new" && !isFaulty),
  );
}

/** Tries the paths that the pool's new and changed machines need to the servers, and from them. */
export function checkReachability(context: Context): Promise<Diagnostic[]> {
  const { sharedPaths, pool } = context.request;
  return tryPaths(context).finally(() => sharedPaths?.withdraw(pool));
}

async function tryPaths(context: Context): Promise<Diagnostic[]> {
  const { run, request, pool, machines } = context;
  const { traits, setup } = pool.cluster;
  const servers = request.controlPlane?.servers ?? request.servers ?? [];
  const serverCount = request.role === "server" ? machines.length : servers.length;
  if (!traits || serverCount === 0 || !machines.some(({ facts }) => facts)) return [];

  // In an update, `prepare` may be rebooting a server at this moment.
  const steady = servers.filter(({ survey }) => request.preview || !survey.preparation?.cmdlineFile);
  const serverPeers = steady.map((node): Peer => ({ ...node, where: locateNode(node), state: "other" }));
  const peers = [...listOwnPeers(context, servers), ...serverPeers];
  const sessions = await connectPeers(context, peers);
  const online = new Set(sessions.keys());
  const network = { traits, setup, serverConfig: servers[0]?.config ?? pool.serverConfig ?? {} };
  // In an update the servers are being installed while their workers are checked, and need their ports.
  const mayBind = (end: End): boolean =>
    !end.isFaulty && (end.state === "new" || (request.preview && request.role === "agent" && isOther(end)));
  const paths = listPaths(network, peers, online).filter(
    ({ use }) => use === "join" || !isWaived(pool, "network/blocked"),
  );
  if (paths.length === 0) return [];

  run.progress("trying the paths between the machines");
  const options = {
    mayBind,
    hasSharedOverlay: hasSharedOverlay(network),
    timeoutScale: getTimeoutScale(pool.timeouts.connect),
  };
  const trial: PathTrial = {
    paths,
    sessions,
    servers,
    listPathsOf: (workers) => listPaths(network, [...workers, ...serverPeers], new Set([...online, ...workers])),
    probe: (some, ends) => new PathProbe(some, ends, options).run(),
  };
  await turns.acquire();
  const probing = request.sharedPaths?.probe(request.pool, trial) ?? trial.probe(paths, sessions);
  const { blockages, unproved } = await probing.finally(() => turns.release());
  return [
    ...checkBlockages(network, blockages, online, serverCount),
    ...[...unproved].map(([end, why]) =>
      info(
        "network/blocked",
        `Not all paths to and from ${end.survey.nodeName} could be tried: ${why}.`,
        "Make sure that the nodes' ports are open between the machines.",
        request.role === end.role ? end.where : {},
      ),
    ),
  ];
}
