import { type Diagnostic, error } from "../diagnostics/diagnostic";
import { appended, itemsOf, valuesOf } from "../distributions/config";
import { isRecord } from "../spec/parse";
import type { Config } from "../spec/pool";
import type { HostFile } from "../spec/supply";

type Values = Readonly<Record<string, string | number | boolean | undefined>>;

/** What one option stands for on a node. */
export interface Part {
  /** Its path in the arguments. */
  readonly option: string;
  readonly keys?: Values;
  /** Flags of Kubernetes's components as `name=value`, by the key that passes them on. */
  readonly flags?: Readonly<Record<string, readonly string[]>>;
  /** Packaged components that it needs off, and on. */
  readonly disables?: readonly string[];
  readonly enables?: readonly string[];
  readonly files?: readonly HostFile[];
}

/** They are sorted, so that the order in the program restarts nothing. */
export const pairs = (values: Values = {}, sign = "="): string[] =>
  Object.entries(values)
    .flatMap(([name, value]) => (value === undefined ? [] : [`${name}${sign}${value}`]))
    .sort();

/** The value of a flag that takes several pairs, or nothing where there is none. */
export const pairList = (values: Values | undefined, sign = "="): string | undefined =>
  pairs(values, sign).join() || undefined;

export const invalid = (property: string, observed: string, fix: string): Diagnostic =>
  error("spec/invalid", observed, fix, { property });

/** Merges objects at every depth. Anything else replaces what was there. */
export function overlay(under: Record<string, unknown>, over: Record<string, unknown> = {}): Record<string, unknown> {
  const merged = Object.entries(over).map(([key, value]): [string, unknown] => {
    const old = under[key];
    return [key, isRecord(old) && isRecord(value) ? overlay(old, value) : value];
  });
  return { ...under, ...Object.fromEntries(merged) };
}

const bare = (flag: string): string => flag.replace(/^-+/, "");
const nameOf = (flag: string): string => bare(flag).replace(/[-+]?(=.*)?$/s, "");

/** Adds the options' keys to the raw config. To say the same thing twice is fine, and to contradict it is an error. */
export function combine(raw: Config, parts: readonly Part[]): { config: Config; problems: Diagnostic[] } {
  let config = raw;
  const problems: Diagnostic[] = [];
  for (const { option, keys = {}, flags = {}, disables = [], enables = [] } of parts) {
    const clash = (what: string, inRaw: boolean): number =>
      problems.push(
        invalid(option, `${inRaw ? "`config`" : "Another option"} contradicts this with ${what}.`, "Keep one of them."),
      );
    for (const [key, value] of Object.entries(keys)) {
      if (value === undefined) continue;
      const given = itemsOf(config, key).join();
      if (given === "") config = { ...config, [key]: value };
      else if (given !== itemsOf({ [key]: value }, key).join()) clash(`"${key}"`, valuesOf(raw, key).length > 0);
    }
    for (const [key, wanted] of Object.entries(flags)) {
      const names = wanted.map(nameOf);
      const given = valuesOf(config, key).map(bare);
      for (const flag of given.filter((one) => names.includes(nameOf(one)) && !wanted.includes(one)))
        clash(`${nameOf(flag)} in "${key}"`, valuesOf(raw, key).map(bare).includes(flag));
      const missing = wanted.filter((flag) => !given.includes(flag));
      if (missing.length > 0) config = appended(config, key, ...missing);
    }
    for (const name of enables.filter((one) => itemsOf(raw, "disable").includes(one)))
      clash(`${name} in "disable"`, true);
    if (disables.length > 0) config = appended(config, "disable", ...disables);
  }
  return { config, problems };
}
