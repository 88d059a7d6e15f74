import { checkConfigKeys } from "../../checks/config-keys";
import { type Diagnostic, within } from "../../diagnostics/diagnostic";
import type { Examined } from "./examine";
import type { GateRequest } from "./request";
import type { Settled } from "./settle";

/** The keys of a pool's raw config and of its machines'. It comes after the probes, which show an adopted node's keys. */
export function checkKeys(
  { role, before }: GateRequest,
  { cluster, adopt, raw, allowedKeys: allowed }: Settled,
  examined: readonly Examined[],
): Diagnostic[] {
  if (allowed === undefined) return [];
  const configs = [
    ...(before?.nodes.map(({ config }) => config) ?? []),
    ...examined.map(({ facts }) => facts?.existing?.settings ?? {}),
  ];
  const running = new Set(configs.flatMap((config) => Object.keys(config).map((key) => key.replace(/\+$/, ""))));
  // A node that is to be adopted, and has not been seen yet, may run with any key.
  const unseen = adopt && examined.some(({ entry, facts }) => !facts && !entry.before);
  const scope = {
    distribution: cluster.distribution,
    role,
    version: cluster.version,
    allowed,
    tolerates: (key: string): boolean => unseen || running.has(key),
  };
  return [
    ...checkConfigKeys(raw, scope),
    ...examined.flatMap(({ entry }) => checkConfigKeys(entry.raw, scope).map((found) => within(entry.where, found))),
  ];
}
