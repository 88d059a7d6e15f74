import { Document, isScalar, visit } from "yaml";
import type { Config } from "../spec/pool";

/** The values of a key, in both of its spellings: upstream appends to a list where the key ends in a plus. */
export const valuesOf = (config: Config, key: string): string[] =>
  [config[key] ?? [], config[`${key}+`] ?? []].flat().map(String);

/** The values of a key that also takes them separated by commas. */
export const itemsOf = (config: Config, key: string): string[] =>
  valuesOf(config, key).flatMap((value) => value.split(",").map((item) => item.trim()));

export const lastOf = (config: Config, key: string): string | undefined => valuesOf(config, key).at(-1);

export const isOn = (config: Config, key: string): boolean => lastOf(config, key) === "true";

/** The value of `--flag` among pass-through arguments such as `kubelet-arg`. */
export function flagOf(config: Config, key: string, flag: string): string | undefined {
  const given = valuesOf(config, key).map((argument) => argument.replace(/^-+/, ""));
  return given.findLast((argument) => argument.startsWith(`${flag}=`))?.slice(flag.length + 1);
}

/** Adds to a list, under the key's plain spelling. */
export function appended(config: Config, key: string, ...values: string[]): Config {
  const { [`${key}+`]: merged, ...rest } = config;
  return { ...rest, [key]: [...new Set([...valuesOf(config, key), ...values])] };
}

const SECRET_KEY = /token|secret-key|access-key|password|datastore-endpoint|vpn-auth$/;

export const secretValuesOf = (config: Config): string[] =>
  Object.keys(config)
    .filter((key) => SECRET_KEY.test(key))
    .flatMap((key) => valuesOf(config, key));

/** Upstream reads YAML 1.1, where a bare `no` or `0644` is not text. Sorted keys make equal configs equal files. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { sortMapEntries: true, aliasDuplicateObjects: false, version: "1.1" });
  // An escape means nothing in a bare key, and a bare `<<` would merge.
  visit(document, {
    Pair(_index, { key }) {
      if (isScalar(key) && /[^ -~]|^<<$/.test(String(key.value))) key.type = "QUOTE_DOUBLE";
    },
  });
  const style = { defaultStringType: "QUOTE_DOUBLE", defaultKeyType: "PLAIN", doubleQuotedAsJSON: true } as const;
  // JSON leaves these bare, and YAML 1.1 refuses them or takes them for line breaks.
  return document
    .toString({ ...style, lineWidth: 0 })
    .replace(
      /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
}
