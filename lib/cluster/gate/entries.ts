import { checkCombination, checkConfig } from "../../checks/config";
import type { Wanted } from "../../checks/wanted";
import { deferred, type Diagnostic, error, type Where, within } from "../../diagnostics/diagnostic";
import { listed } from "../../diagnostics/format";
import { distributions } from "../../distributions";
import { type Access, mergeSsh, sshFields } from "../../spec/access";
import { parseTaint, taintId } from "../../spec/kubernetes";
import type { Node } from "../../spec/node";
import { salvage } from "../../spec/parse";
import { type Config, machine } from "../../spec/pool";
import type { GateRequest } from "./request";
import type { Settled } from "./settle";

/** One item of `machines`, merged with its pool's settings. */
export interface Entry {
  readonly index: number;
  readonly where: Where;
  /** Absent while the field that gives the identity is unknown or invalid. */
  readonly id?: string;
  /** Absent where it cannot be dialled yet. */
  readonly access?: Access;
  readonly wanted: Wanted;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly string[];
  readonly providerId?: string;
  /** Some of its fields cannot be known yet. */
  readonly unknown: boolean;
  /** Whether its labels and taints are known. */
  readonly schedulable: boolean;
  readonly complete: boolean;
  readonly configKnown: boolean;
  /** The same entry in the last run. */
  readonly before?: Node;
  readonly diagnostics: readonly Diagnostic[];
}

/** A later taint replaces an earlier one with the same key and effect. */
function mergeTaints(taints: readonly string[]): string[] {
  const byId = new Map(
    taints.flatMap((text) => {
      const taint = parseTaint(text);
      return taint ? [[taintId(taint), text] as const] : [];
    }),
  );
  return [...byId.values()].sort();
}

export function readEntries(request: GateRequest, settled: Settled): Entry[] {
  const { cluster, settings } = settled;
  const distribution = distributions[cluster.distribution];
  const earlier = new Map(request.before?.nodes.map((node) => [node.id, node]));
  const seen = new Map<string, number>();

  return (settings.machines ?? []).map((given, index) => {
    const { value, unknown, unusable, problems } = salvage(machine, given);
    const { host, name, privateAddress, providerId, labels, taints, config, ...ssh } = value;
    const configProblems = checkConfig(config ?? {}, distribution, "node");
    const where = { property: `machines[${index}]`, host };
    const found = [...problems, ...configProblems];
    let id = unusable.includes("name") ? undefined : (name ?? host);

    if (request.standalone) id = String(index);

    const first = id === undefined ? undefined : seen.get(id);
    if (id !== undefined && first === undefined) seen.set(id, index);
    if (first !== undefined) {
      found.push(
        name === undefined
          ? error(
              "host/duplicate",
              `machines[${first}] has the same host.`,
              "List each machine once. Machines that share a host each need a `name`.",
            )
          : error(
              "node/duplicate-name",
              `machines[${first}] is named "${name}" too.`,
              "Give one of them another `name`.",
            ),
      );
      id = undefined;
    }
    // A cloud's new machines are reported together.
    if (unknown.length > 0 && request.source === undefined) {
      const hidden = id === undefined ? " Give it a plain `name`, and previews can show its resources." : "";
      found.push(
        deferred(
          `${unknown.length > 3 ? "this machine" : listed(unknown)} cannot be known before \`pulumi up\`.${hidden}`,
        ),
      );
    }

    const needed = ["host", "name", "privateAddress", "providerId", ...Object.keys(sshFields)];
    const dialable = first === undefined && !needed.some((field) => unusable.includes(field));
    const configKnown = settled.configKnown && !unusable.includes("config") && configProblems.length === 0;
    const inherited = request.role === "agent" ? cluster.traits?.agentDefaults : undefined;
    const { agentToken } = settled.tokens;
    const pinned: Config = agentToken === undefined ? {} : { "agent-token": agentToken };
    const merged = { ...inherited, ...settings.config, ...(configProblems.length === 0 ? config : {}), ...pinned };
    if (configKnown && (config !== undefined || index === 0)) found.push(...checkCombination(merged, distribution));
    return {
      index,
      providerId,
      unknown: unknown.length > 0,
      schedulable: configKnown && settled.schedulable && !unusable.includes("labels") && !unusable.includes("taints"),
      where,
      id,
      access: dialable && settled.ssh && host !== undefined ? { ...mergeSsh(settled.ssh, ssh), host } : undefined,
      wanted: {
        distribution,
        role: request.role,
        clusterId: cluster.id,
        version: cluster.version,
        traits: cluster.traits,
        config: cluster.controller ? distribution.withExternalController(merged, request.role) : merged,
        name,
        privateAddress,
        adopt: settled.adopt,
        restoreRound: cluster.requests?.restore === undefined ? undefined : cluster.rounds?.restore,
      },
      labels: { ...settings.labels, ...labels },
      taints: mergeTaints([...(settings.taints ?? []), ...(taints ?? [])]),
      complete: settled.complete && configKnown && unusable.length === 0,
      configKnown,
      before: id === undefined ? undefined : earlier.get(id),
      diagnostics: found.map((diagnostic) => within(where, diagnostic)),
    };
  });
}
