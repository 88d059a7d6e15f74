import { type Diagnostic, DiagnosticError, error } from "../diagnostics/diagnostic";
import { listed } from "../diagnostics/format";
import { distributions } from "../distributions";
import { Report } from "../host/report";
import { observeScript, parseState, revisionOf } from "../host/service";
import { sh } from "../host/shell";
import { preventRestart } from "../host/uninstall";
import type { Controller } from "../spec/controller";
import { componentOf, type Node } from "../spec/node";
import { ClusterApi } from "./api";
import { Kubectl, readyCommand } from "./kubectl";
import { seedObjects } from "./manifests";
import { type Observed, plan, type Refusal, type Step } from "./plan";
import { awaitReturn, awaitUsable, register } from "./readiness";
import { allOf, diagnosticsOf, isGone, reach, type Run, whereOf } from "./run";
import { layoutOf, uninstall } from "./staging";
import { installationOf, start, whileRunning } from "./start";

export interface Servers {
  readonly wanted: readonly Node[];
  readonly token: string;
  /** The servers that have joined, by machine id. It is kept up to date, so that a run that fails can still record it. */
  readonly members: Map<string, Node>;
  /** Filled with the machine ids of the servers that this run starts. */
  readonly started: Set<string>;
  readonly controller: Controller | undefined;
}

interface Seen extends Observed {
  readonly node: Node;
  readonly problems: readonly Diagnostic[];
}

/** `recorded` is the same machine in the last run. */
async function see(run: Run, node: Node, token: string, wanted: boolean, recorded: Node | undefined): Promise<Seen> {
  const revision = (of: Node): string => revisionOf(installationOf(of, token));
  const { machineId: id, nodeName: name, address } = node.survey;
  const base = { node, id, name, address, wanted, recorded: recorded !== undefined };
  try {
    const script = sh`${observeScript(layoutOf(node))}
if systemctl is-active --quiet ${layoutOf(node).unit} && ${readyCommand(node)} >/dev/null 2>&1; then echo 'serving yes'; fi`;
    const report = new Report(await (await reach(run, node)).run({ name: "look at the server", script }));
    // A rebuilt machine may answer at a recorded server's address, with the same host key.
    const same = report.one("machine") === id;
    const { datastore, authority, current } = parseState(report, revision(node));
    return {
      ...base,
      reachable: same,
      datastore: same && datastore,
      authority,
      current,
      serving: same && report.has("serving"),
      problems: [],
    };
  } catch (thrown) {
    if (!isGone(thrown)) throw thrown;
    const current = recorded !== undefined && revision(recorded) === revision(node);
    return { ...base, reachable: false, datastore: false, serving: false, current, problems: diagnosticsOf(thrown) };
  }
}

export function observeServers(run: Run, { wanted, token, members }: Servers): Promise<Seen[]> {
  const leavers = [...members].filter(([id]) => !wanted.some(({ survey }) => survey.machineId === id));
  return allOf([
    ...wanted.map((node) => see(run, node, token, true, members.get(node.survey.machineId))),
    ...leavers.map(([, node]) => see(run, node, token, false, node)),
  ]);
}

function refused(refusal: Refusal, about: readonly Seen[], resource: string): Diagnostic {
  const names = listed(about.map(({ name }) => name));
  const noQuorum = (observed: string, fix: string): Diagnostic =>
    error("cluster/no-quorum", observed, fix, { resource });
  const bringBack = "Bring them back, or take them out of `machines`.";
  switch (refusal) {
    case "unreachable":
      return noQuorum(
        `No server was changed, because ${names} would have to change too and cannot be reached.`,
        bringBack,
      );
    case "split":
      return error(
        "cluster/foreign",
        `The servers ${names} do not all have the same CA: they are in different clusters.`,
        "Uninstall those that are not wanted.",
        { resource },
      );
    case "data-lost":
      return noQuorum(
        `The cluster's data was on ${names}, and no server that can be reached has it. A second cluster is not founded in its place.`,
        "Bring those servers back. If the data is gone for good, destroy the stack and start anew.",
      );
    case "no-quorum":
      return noQuorum(`With ${names} down, this change would leave etcd without a majority.`, bringBack);
    case "last-copy":
      return noQuorum(
        `${names} holds the only copy of the data, and its successor needs its name or address.`,
        "Give the new server another `name`.",
      );
  }
}

/** Founds, joins, restarts and removes servers until they are the wanted ones. */
export async function convergeServers(run: Run, servers: Servers): Promise<void> {
  run.progress("looking at the servers");
  const seen = await observeServers(run, servers);
  const decided = plan(seen);
  if ("refusal" in decided) {
    const about = seen.filter(({ id }) => decided.ids.includes(id));
    const resource = servers.wanted[0] ? componentOf(servers.wanted[0]) : "";
    // That a rebuilt machine does not answer with its predecessor's host key is no news.
    const absent = about.filter(({ wanted, node }) => wanted || !servers.wanted.some(({ host }) => host === node.host));
    throw new DiagnosticError(refused(decided.refusal, about, resource), ...absent.flatMap(({ problems }) => problems));
  }
  for (const { wanted, problems } of seen)
    if (wanted) problems.forEach((found) => run.report({ ...found, severity: "warning" }));

  const serving = new Set(seen.filter((server) => server.serving).map(({ id }) => id));
  for (const { id, node } of seen) if (serving.has(id)) servers.members.set(id, node);
  // A server that is about to leave is asked only where no other can be.
  const api = (without?: string): ClusterApi => {
    const others = seen.filter(({ id }) => serving.has(id) && id !== without);
    const staying = others.filter(({ wanted }) => wanted);
    return new ClusterApi(
      run,
      (staying.length > 0 ? staying : others).map(({ node }) => node),
    );
  };

  const bringUp = async (step: Step, { id, node }: Seen): Promise<void> => {
    const entry =
      step.kind === "found"
        ? ({ kind: "found" } as const)
        : step.kind === "join"
          ? await api().entry("server")
          : undefined;
    const before = step.kind === "restart" ? await api().node(node.survey.nodeName) : undefined;
    await start(run, node, entry, servers.token);
    if (servers.members.size === 0) {
      const objects = distributions[node.distribution].foundingObjects(servers.wanted);
      await seedObjects(new Kubectl(node, await reach(run, node)), objects);
    }
    servers.members.set(id, node);
    serving.add(id);
    servers.started.add(id);
    const own = new ClusterApi(run, [node]);
    // A server reports ready once its API is, and only then starts the kubelet.
    await whileRunning(run, node, async () => {
      await register(run, own, node);
      if (entry === undefined) await awaitReturn(run, own, node, before);
    });
  };

  for (const step of decided.steps) {
    const subjects = seen.filter(({ id }) => ("ids" in step ? step.ids.includes(id) : step.id === id));
    await allOf(
      subjects.map(async (server) => {
        if (step.kind !== "remove") return bringUp(step, server);
        // A working server is given up only for successors that work too.
        const staying = seen.filter(({ id, wanted }) => wanted && serving.has(id)).map(({ node }) => node);
        if (serving.has(server.id)) await awaitUsable(run, api(server.id), staying, servers.controller);
        await remove(run, api(server.id), server, serving.has(server.id));
        serving.delete(server.id);
        servers.members.delete(server.id);
      }),
    );
  }

  const rest = api();
  await allOf(
    seen
      .filter(({ id, wanted }) => wanted && serving.has(id) && !servers.started.has(id))
      .map(({ node }) => register(run, rest, node)),
  );
}

/** Uninstalling removes no etcd member. A live server leaves etcd while it still runs, since its vote may be needed. */
async function remove(run: Run, api: ClusterApi, { node, name, reachable }: Seen, alive: boolean): Promise<void> {
  const object = await api.node(name);
  if (object) {
    run.progress(`draining ${name}`);
    await api.drain(node, object);
  }
  if (object && alive) {
    run.progress(`${name}: waiting for it to leave etcd`);
    const { request, done } = distributions[node.distribution].etcdRemoval;
    await (
      await reach(run, node)
    ).run({ name: "keep the server from restarting", script: preventRestart(layoutOf(node)) });
    await (
      await api.kubectl()
    ).run(`ask ${name} to leave etcd`, ["annotate", "--overwrite", "node", name, `${request}=true`]);
    const left = await api.watch.until(name, node.timeouts.ready, ({ metadata }) => done in metadata.annotations);
    if (left && !(done in left.metadata.annotations)) {
      const observed = `Server ${name} did not leave etcd within ${node.timeouts.ready} s. It was left running.`;
      throw new DiagnosticError(
        error("cluster/no-quorum", observed, "See the servers' journals for why, then run again.", whereOf(node)),
      );
    }
  }
  if (reachable) await uninstall(run, node);
  // For a dead server, deleting the Node is what removes the member.
  await api.forget(node, name);
}
