import { isDeepStrictEqual } from "node:util";
import { checkChange } from "../../checks/change";
import { checkOutlier, likelyAddress } from "../../checks/outlier";
import { deferred, type Diagnostic, diagnosticsOf, within } from "../../diagnostics/diagnostic";
import type { Facts } from "../../host/facts";
import { placed } from "../../host/remote";
import { askedOf } from "../../platform/outfit";
import { isIp } from "../../spec/address";
import type { Survey } from "../../spec/node";
import { resolveRoute } from "../../ssh";
import type { Route } from "../../ssh/types";
import { probe, type Probed } from "../probe";
import type { Run } from "../run";
import type { Entry } from "./entries";
import { type GateRequest, mayDial } from "./request";
import type { Settled } from "./settle";

export interface Examined {
  readonly entry: Entry;
  readonly route?: Route;
  /** Present where the machine was dialled in this run. */
  readonly facts?: Facts;
  /** From this run, or from the last one where nothing has changed. */
  readonly survey?: Survey;
  readonly diagnostics: readonly Diagnostic[];
}

/** Labels, taints and timeouts are no reason to look at a machine again, nor is a value that is not known yet. */
function hasChanged({ before, access, wanted, configKnown, providerId }: Entry, { cluster, join }: Settled): boolean {
  if (before === undefined || (providerId ?? before.survey.providerId) !== before.survey.providerId) return true;
  return (
    !isDeepStrictEqual(
      [before.clusterId, before.access, before.name, before.privateAddress, before.join],
      [cluster.id, access, wanted.name, wanted.privateAddress, join],
    ) ||
    (configKnown && !isDeepStrictEqual(before.config, wanted.config)) ||
    (configKnown && before.setup?.asked !== (wanted.outfit && askedOf(wanted.outfit))) ||
    (cluster.version !== undefined && (before.version !== cluster.version || before.mirror !== cluster.mirror))
  );
}

/** The last run found it at the same place. */
const isKnown = ({ before, access, providerId }: Entry): boolean =>
  before !== undefined &&
  before.host === access?.host &&
  before.access.port === access.port &&
  (providerId ?? before.survey.providerId) === before.survey.providerId;

async function routeOf(entry: Entry, seconds: number): Promise<Examined> {
  if (entry.access === undefined) return { entry, diagnostics: [] };
  try {
    return { entry, route: await placed(entry.where, resolveRoute({ ...entry.access, seconds })), diagnostics: [] };
  } catch (thrown) {
    return { entry, diagnostics: diagnosticsOf(thrown) };
  }
}

/**
 * Probes every new or changed machine, all at once. `force` probes the unchanged ones too. `probes` keeps the results
 * by the entry's index, so that a second call reads no machine again.
 */
export async function examine(
  run: Run,
  request: GateRequest,
  settled: Settled,
  entries: readonly Entry[],
  force: boolean,
  probes: Map<number, Probed>,
): Promise<Examined[]> {
  const { cluster, preflight, timeouts } = settled;
  const routed = await Promise.all(entries.map((entry) => routeOf(entry, timeouts.connect)));
  const addresses = [...request.namedHosts, ...routed.flatMap(({ route }) => route?.hostname ?? [])];
  const outlier = ({ entry, route }: Examined): Diagnostic[] =>
    route === undefined || entry.before?.host === entry.access?.host || preflight.waive.includes("address/outlier")
      ? []
      : checkOutlier(route.hostname, addresses).map((diagnostic) => within(entry.where, diagnostic));
  const pins = Object.fromEntries(request.before?.nodes.flatMap(({ survey }) => Object.entries(survey.pins)) ?? []);

  const booting = (entry: Entry): boolean => !request.preview && !isKnown(entry) && request.mayBeBooting(entry.index);

  // A new server's address is not known before its own probe. What the program says of it is the best guess.
  const serverAddress = (server: Examined): string[] => {
    const { entry, route } = server;
    // Its silence would say nothing about the path to it.
    if (booting(entry)) return [];
    const guess = entry.wanted.privateAddress ?? entry.before?.survey.address ?? route?.hostname;
    const trusted = guess !== undefined && isIp(guess) && route !== undefined && outlier(server).length === 0;
    return trusted && checkOutlier(guess, addresses).length === 0 ? [guess] : [];
  };
  const serversFor = (self: Examined): string[] =>
    request.controlPlane?.servers.map(({ survey }) => survey.address) ??
    routed.filter((other) => other !== self && request.role === "server").flatMap(serverAddress);

  return Promise.all(
    routed.map(async (examined): Promise<Examined> => {
      const { entry, route } = examined;
      const { access, before, where, wanted } = entry;
      if (access === undefined || route === undefined) return examined;
      if (before && !force && !hasChanged(entry, settled)) return { ...examined, survey: before.survey };
      // A proxy or an interface that is not known yet decides what a look at the machine finds.
      if (!settled.choice.dialable) return examined;
      if (outlier(examined).length > 0) return { ...examined, diagnostics: outlier(examined) };
      if (!mayDial(request, settled)) {
        if (request.assume) return { ...examined, survey: request.assume({ ...wanted, host: route.hostname }) };
        return { ...examined, diagnostics: [within(where, deferred("a static preview dials no machine."))] };
      }

      const port = cluster.traits?.joinPort;
      run.progress("checking the machines");
      const questions = {
        access,
        route,
        where,
        wanted,
        distribution: cluster.distribution,
        mirror: cluster.mirror,
        peers: port === undefined ? [] : serversFor(examined).map((address) => ({ address, port })),
        connect: {
          pins,
          timeoutMs: timeouts.connect * 1000,
          commandSeconds: timeouts.command,
          bootWaitMs: booting(entry) ? timeouts.boot * 1000 : undefined,
          progress: run.progress,
        },
      };
      const probed = await probe(run, questions, probes.get(entry.index));
      probes.set(entry.index, probed);

      if (probed.facts === undefined) {
        const unreachable = probed.diagnostics.every(({ code }) => code === "ssh/unreachable");
        // A dead node must not block the update that replaces it.
        if (unreachable && before && isKnown(entry)) {
          const diagnostics = probed.diagnostics.map((found): Diagnostic => ({ ...found, severity: "warning" }));
          return { ...examined, survey: before.survey, diagnostics };
        }
        const likely = unreachable ? likelyAddress(route.hostname, addresses) : undefined;
        const hint = likely === undefined ? "" : `\nDid you mean ${likely}?`;
        return { ...examined, diagnostics: probed.diagnostics.map((found) => ({ ...found, fix: found.fix + hint })) };
      }
      const sameMachine = request.before?.nodes.find(({ survey }) => survey.machineId === probed.survey?.machineId);
      const changes = checkChange(probed.facts, wanted, entry.configKnown ? sameMachine : undefined);
      const survey = probed.survey && {
        ...probed.survey,
        providerId: entry.providerId ?? sameMachine?.survey.providerId,
        adopted: probed.survey.adopted ?? sameMachine?.survey.adopted,
      };
      return {
        ...examined,
        ...probed,
        survey,
        diagnostics: [...probed.diagnostics, ...changes.map((found) => within(where, found))],
      };
    }),
  );
}
