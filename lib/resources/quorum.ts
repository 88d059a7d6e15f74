import { z } from "zod";
import { convergeServers, observeServers, type Servers } from "../cluster/quorum";
import { allOf, isGone } from "../cluster/run";
import { release, uninstall } from "../cluster/staging";
import { listed } from "../diagnostics/format";
import { controller } from "../spec/controller";
import type { Node } from "../spec/node";
import { isRecord } from "../spec/parse";
import type { Handler, Results } from "./lifecycle";
import { clusterEntry } from "./registry";
import { joined, nodeSecretList, nodeSpecs, wholeNode } from "./state";
import { successorOf } from "./successor";

const inputs = z
  .object({
    spec: z.object({ servers: nodeSpecs, controller: controller.optional() }),
    secrets: z.object({ token: z.string(), servers: nodeSecretList }),
  })
  .transform(({ spec, secrets }) => ({
    wanted: joined(spec.servers, secrets.servers),
    token: secrets.token,
    controller: spec.controller,
  }));
type Inputs = z.infer<typeof inputs>;

const recorded = z.object({ members: z.array(wholeNode).default([]) });

function serversOf(given: Inputs, { secretResult }: Results): Servers {
  return {
    ...given,
    started: new Set(),
    members: new Map(recorded.parse(secretResult).members.map((node) => [node.survey.machineId, node])),
  };
}

/** A machine whose entry now names another machine has no Host resource left to clean it. */
const orphans = (before: readonly Node[], { wanted, members }: Servers): Node[] =>
  before.filter((old) => {
    const { id, survey } = old;
    const next = wanted.find((node) => node.id === id);
    return (
      next !== undefined &&
      next.survey.address !== survey.address &&
      !members.has(survey.machineId) &&
      !successorOf(old)
    );
  });

/** All the servers of a cluster. */
export const quorum: Handler<Inputs> = {
  inputs,
  async converge(run, { inputs: given, before, results }) {
    const servers = serversOf(given, results);
    try {
      await convergeServers(run, servers);
      await allOf(orphans(before?.inputs.wanted ?? [], servers).map((node) => release(run, node)));
    } finally {
      for (const { clusterId } of given.wanted.slice(0, 1)) clusterEntry(clusterId).reconnect();
      // As for a worker, a new `joined` tells Readiness to wait for that server.
      const earlier = isRecord(results.result) ? results.result : {};
      const joinedNow = { joined: new Date().toISOString() };
      results.result = Object.fromEntries(
        given.wanted.map(({ id, survey }) => [
          id,
          servers.started.has(survey.machineId) ? joinedNow : (earlier[id] ?? {}),
        ]),
      );
      results.secretResult = { members: [...servers.members.values()] };
    }
  },
  async drift(run, given, results) {
    const seen = await observeServers(run, serversOf(given, results));
    for (const found of seen.flatMap(({ problems }) => problems)) run.report({ ...found, severity: "warning" });
    const drifted = seen.filter(({ reachable, serving, current }) => reachable && !(serving && current));
    return drifted.length === 0
      ? undefined
      : `Stopped, or changed by hand: ${listed(drifted.map(({ name }) => name))}.`;
  },
  async remove(run, given, results) {
    const { wanted, members } = serversOf(given, results);
    const machines = new Map([...wanted.map((node) => [node.survey.machineId, node] as const), ...members]);
    // Each Host cleans its own machine next, and reports one that is gone.
    await allOf(
      [...machines.values()]
        .filter((node) => !successorOf(node))
        .map((node) =>
          uninstall(run, node).catch((thrown: unknown) => {
            if (!isGone(thrown)) throw thrown;
          }),
        ),
    );
  },
};
