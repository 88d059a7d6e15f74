import type { Field } from "./field";

/** What the program takes from stack config. `text` is for checks and logins, and is absent where the file has it encrypted. */
export class Secret {
  readonly #text: string | undefined;

  constructor(
    readonly from: string,
    text: string | undefined,
  ) {
    this.#text = text;
  }

  reveal(): string | undefined {
    return this.#text;
  }
}

/** A file on this computer that the program reads. */
export class LocalFile {
  constructor(
    readonly path: string,
    readonly text: string,
  ) {}
}

export type Value = string | number | boolean | null | Secret | LocalFile | readonly Value[] | Args;
export interface Args {
  readonly [name: string]: Value;
}

export const isList = (value: Value | undefined): value is readonly Value[] => Array.isArray(value);

export const isArgs = (value: Value | undefined): value is Args =>
  typeof value === "object" &&
  value !== null &&
  !(isList(value) || value instanceof Secret || value instanceof LocalFile);

/** The same shape, with something else for each value that is no list or object. */
export function mapLeaves<Leaf>(value: Value, map: (leaf: Value) => Leaf): Leaf | unknown[] | Record<string, unknown> {
  if (isList(value)) return value.map((item) => mapLeaves(item, map));
  if (!isArgs(value)) return map(value);
  return Object.fromEntries(Object.entries(value).map(([name, one]) => [name, mapLeaves(one, map)]));
}

/** Equal values have equal ids. It holds secrets, and is never printed. */
export const idOf = (value: Value): string =>
  JSON.stringify(
    mapLeaves(value, (leaf) => (leaf instanceof Secret ? ["secret", leaf.reveal() ?? [leaf.from]] : leaf)),
  );

export const isEncrypted = (text: string): boolean => text.trimStart().startsWith("$ANSIBLE_VAULT;");

/** A field that is a secret whatever it holds. One that cannot be read here is still asked for. */
export function secretIn(field: Field): Secret | undefined {
  if (!field.given) return undefined;
  const text = field.exact();
  return new Secret(field.path, text === undefined || isEncrypted(text) ? undefined : text);
}

const SECRET_NAME = /pass|secret|token|credential|pwd?$|keys?$|auth$|authorization|dsn$|salt$|webhook.?url$/i;
const NAMES_ONE = /(file|path|dir|name|ref|provider|encryption|ttl|expiration|topology.?key|existing.?secret)$/i;

/** For settings whose names are not ours, such as a chart's values. In doubt it is a secret. */
export const soundsSecret = (name: string): boolean => SECRET_NAME.test(name) && !NAMES_ONE.test(name);

const SECRET_TEXT = /PRIVATE KEY|PuTTY-User-Key|:\/\/[^/@\s]*@|:\/\/[^/:@\s]*:[^@\s]{1,500}@|^K10[0-9a-f]{64}::/;

/** A private key, a URL with a login, a full token, or text with a setting such as `password=…` in it. */
export const looksSecret = (text: string): boolean =>
  SECRET_TEXT.test(text) ||
  [...text.matchAll(/(?<![\w.-])([\w.-]+)["']?(?:[ \t]?=|: )/g)].some(([, name = ""]) => soundsSecret(name));

/** All of a field, as a chart's values are. What is under a name that sounds secret is a secret. */
export function freeForm(field: Field, secret = false): Value {
  if (field.isList) return field.items().map((item) => freeForm(item, secret));
  if (field.isMapping) {
    // In Kubernetes a toleration or a selector has a `key`, and a variable has its name beside its value.
    const selects = field.at("operator").given || field.at("effect").given;
    const named = field.at("name").scalar();
    const hides = (key: string): boolean =>
      key === "value" && typeof named === "string" ? soundsSecret(named) : soundsSecret(key) && !selects;
    return Object.fromEntries(field.entries().map(([key, one]) => [key, freeForm(one, secret || hides(key))]));
  }
  const value = field.scalar();
  if (typeof value === "boolean" || value === null || value === "") return value;
  const text = field.exact() ?? "";
  if (secret || looksSecret(text)) return new Secret(field.path, text);
  return typeof value === "number" && Number.isFinite(value) ? value : text;
}
