import { LineCounter, parseAllDocuments, type ScalarTag } from "yaml";
import { isRecord } from "./parse";

export const MAX_YAML_BYTES = 8 << 20;
export const MAX_ALIASES = 1000;
const MAX_VALUES = 2_000_000;
const MAX_DEPTH = 200;

// Kubernetes and Helm read YAML 1.1's booleans and octal numbers, but not its dates or its numbers in base 60.
const olderScalars: ScalarTag[] = [
  {
    tag: "tag:yaml.org,2002:bool",
    default: true,
    test: /^(?:[yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$/,
    resolve: (word) => /^(y|on)/i.test(word),
  },
  { tag: "tag:yaml.org,2002:int", default: true, test: /^0[0-7]+$/, resolve: (digits) => parseInt(digits, 8) },
];

/** Counts what aliases stand for each time, as JSON will hold it. An alias inside its own anchor has no end. */
function isBounded(root: unknown): boolean {
  let [values, characters] = [0, 0];
  const visit = (value: unknown, depth: number): boolean => {
    values += 1;
    characters += typeof value === "string" ? value.length : 0;
    if (depth > MAX_DEPTH || values > MAX_VALUES || characters > MAX_YAML_BYTES) return false;
    return !(isRecord(value) || Array.isArray(value)) || Object.values(value).every((one) => visit(one, depth + 1));
  };
  return visit(root, 0);
}

export interface Document {
  readonly value: unknown;
  readonly line: number;
}

/** The documents that are not empty. A problem names the line and never quotes it, since it may hold a secret. */
export function readDocuments(source: string): { documents: Document[] } | { problem: string } {
  if (Buffer.byteLength(source) > MAX_YAML_BYTES) return { problem: `is larger than ${MAX_YAML_BYTES >> 20} MiB` };
  const lineCounter = new LineCounter();
  // Files that were joined have a BOM at the start of each.
  const parsed = parseAllDocuments(source.replace(/^\uFEFF+/gm, "").replace(/\r+\n?/g, "\n"), {
    schema: "core",
    customTags: (tags) => [...olderScalars, ...tags],
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: "error",
    lineCounter,
  });
  const documents: Document[] = [];
  for (const document of parsed) {
    const [fault] = document.errors;
    const { line } = lineCounter.linePos(fault?.pos[0] ?? document.contents?.range[0] ?? 0);
    if (fault)
      return { problem: `is not valid YAML at line ${line} (${fault.code.toLowerCase().replaceAll("_", " ")})` };
    try {
      const value: unknown = document.toJS({ maxAliasCount: MAX_ALIASES });
      if (value !== null) documents.push({ value, line });
    } catch {
      return { problem: `has an alias without an anchor, or more than ${MAX_ALIASES} uses of one, after line ${line}` };
    }
  }
  return isBounded(documents) ? { documents } : { problem: "is nested too deeply, or its aliases expand too far" };
}

/** One mapping, given as an object or as YAML text. Empty text is an empty one. */
export function readMapping(given: unknown): { mapping: Record<string, unknown> } | { problem: string } {
  const read = typeof given === "string" ? readDocuments(given) : { documents: [{ value: given }] };
  if ("problem" in read) return read;
  const [{ value } = { value: {} }, ...more] = read.documents;
  return isRecord(value) && more.length === 0 ? { mapping: value } : { problem: "is not one object" };
}
