import * as z from "zod";
import type { Kubectl } from "../cluster/kubectl";
import { allOf, isGone, reach } from "../cluster/run";
import { convergeServers } from "../cluster/servers/converge";
import { forecastServers } from "../cluster/servers/forecast";
import { observeServers, type Servers } from "../cluster/servers/observe";
import { release, uninstall } from "../cluster/staging";
import { DiagnosticError, diagnosticsOf, isError, within } from "../diagnostics/diagnostic";
import { earliest, isExpiring } from "../host/observe";
import { controller } from "../spec/controller";
import { manifest } from "../spec/kubernetes";
import { componentOf, type Node } from "../spec/node";
import { requireAbandoned, requireUnprotected } from "./deletion";
import type { Handler, Results } from "./lifecycle";
import { clusterEntry } from "./registry";
import { endOfCertificates, joined, nodeSecretList, nodeSpecs, starts, wholeNode } from "./state";
import { successorOf } from "./successor";

const inputs = z
  .object({
    spec: z.object({ servers: nodeSpecs, controller: controller.optional(), snapshot: z.string().optional() }),
    secrets: z.object({ token: z.string(), servers: nodeSecretList, chartConfigs: z.array(manifest).optional() }),
  })
  .transform(({ spec, secrets }) => ({
    wanted: joined(spec.servers, secrets.servers),
    token: secrets.token,
    controller: spec.controller,
    snapshot: spec.snapshot,
    ...(secrets.chartConfigs && { chartConfigs: secrets.chartConfigs }),
  }));
type Inputs = z.infer<typeof inputs>;

const recorded = z.object({
  members: z.array(wholeNode).default([]),
  restoreRound: z.number().default(0),
  restoring: z.boolean().default(false),
  expires: z.string().optional(),
});

function serversOf(given: Inputs, { secretResult }: Results): Servers {
  const { members, ...rest } = recorded.parse(secretResult);
  const record = {
    ...rest,
    started: new Set<string>(),
    members: new Map(members.map((node) => [node.survey.machineId, node])),
  };
  return { ...given, record };
}

/** A machine whose entry now names another machine has no Host resource left to clean it. */
const orphans = (before: readonly Node[], { wanted, record }: Servers): Node[] =>
  before.filter((old) => {
    const { id, survey } = old;
    const next = wanted.find((node) => node.id === id);
    return (
      next !== undefined &&
      next.survey.address !== survey.address &&
      !record.members.has(survey.machineId) &&
      !successorOf(old)
    );
  });

/** All the servers of a cluster. */
export const quorum: Handler<Inputs> = {
  inputs,
  due: ({ result, secretResult }) =>
    isExpiring(
      recorded.parse(secretResult).expires ?? earliest(Object.values(starts.parse(result)).map(endOfCertificates)),
    ),
  // The new inputs may be unknown in part, so what is wanted comes from the gate. Who is a member only state knows.
  async forecast(run, before, results) {
    const [any] = before.wanted;
    const gate = any && clusterEntry(any.clusterId).previewed;
    if (gate?.token === undefined) return;
    const unsettled = gate.ids.filter((id) => !gate.nodes.some((node) => node.id === id));
    const servers = serversOf(
      { wanted: [...gate.nodes], token: gate.token, controller: undefined, snapshot: gate.cluster.requests?.restore },
      results,
    );
    const members = [...servers.record.members.values()];
    const restoring =
      servers.snapshot !== undefined && (gate.cluster.rounds?.restore ?? 0) > servers.record.restoreRound;
    // A machine that is not known yet may be a member's own, or have the snapshot.
    if (members.some(({ id }) => unsettled.includes(id)) || (restoring && unsettled.length > 0)) return;
    const [verdict, ...causes] = await forecastServers(run, servers, unsettled);
    if (verdict === undefined || gate.cluster.preflight.waive.includes(verdict.code)) return;
    if (isError(verdict)) throw new DiagnosticError(verdict, ...causes);
    run.report(within({ resource: any && componentOf(any) }, verdict));
  },
  async converge(run, { inputs: given, before, results }) {
    const servers = serversOf(given, results);
    for (const node of given.wanted) clusterEntry(node.clusterId).keep([node]);
    let answering: Kubectl | undefined;
    try {
      answering = await convergeServers(run, servers);
      await allOf(orphans(before?.inputs.wanted ?? [], servers).map((node) => release(run, node)));
    } finally {
      for (const { clusterId } of given.wanted.slice(0, 1)) clusterEntry(clusterId).reconnect(answering);
      const { members, started, ...rest } = servers.record;
      // As for a worker, a new `joined` tells Readiness to wait for that server.
      const earlier = starts.parse(results.result);
      const joinedNow = { joined: new Date().toISOString() };
      results.result = Object.fromEntries(
        given.wanted.map(({ id, survey }) => [id, started.has(survey.machineId) ? joinedNow : (earlier[id] ?? {})]),
      );
      results.secretResult = { ...rest, members: [...members.values()] };
    }
  },
  async drift(run, given, results) {
    const seen = await observeServers(run, serversOf(given, results), "refresh");
    for (const found of seen.flatMap(({ problems }) => problems)) run.report({ ...found, severity: "warning" });
    const lines = seen.flatMap(({ name, reachable, drift, current }) =>
      reachable && (drift !== undefined || !current)
        ? [`Server ${name}: ${drift ?? "it runs with other settings"}.`]
        : [],
    );
    return lines.length === 0 ? undefined : lines.join("\n");
  },
  async remove(run, given, results, deletion) {
    const { wanted, record } = serversOf(given, results);
    const machines = new Map([...wanted.map((node) => [node.survey.machineId, node] as const), ...record.members]);
    const [any] = machines.values();
    const entry = any && clusterEntry(any.clusterId);
    // A replaced Quorum leaves the servers to its successor, and those that the program has dropped to their Hosts.
    if (!entry || entry.wanted || entry.continues) return;
    requireUnprotected(any, deletion);
    entry.noteEnd();
    // No server is uninstalled unless all are accounted for. Each Host cleans its own machine next.
    const reachable = await allOf(
      [...machines.values()].map((node) =>
        reach(run, node).then(
          () => [node],
          (thrown: unknown) => {
            if (!isGone(thrown)) throw thrown;
            // A rebuilt machine answers with another key, which its Host may know.
            const silence = diagnosticsOf(thrown).filter(({ code }) => code === "ssh/unreachable");
            if (silence.length > 0) requireAbandoned(node, deletion, silence);
            return [];
          },
        ),
      ),
    );
    await allOf(reachable.flat().map((node) => uninstall(run, node)));
  },
};
