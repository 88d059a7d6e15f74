import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Diagnostic } from "../diagnostics/diagnostic";
import { chartObjects, isBootstrap, isChart } from "../platform/charts";
import { invalid } from "../platform/part";
import { addon, type AddonSummary } from "../spec/addon";
import { readDocuments } from "../spec/documents";
import { type Manifest, manifest } from "../spec/kubernetes";
import { isRecord, pathOf, salvage } from "../spec/parse";
import { MAX_YAML_BYTES } from "../spec/yaml";
import { errnoOf } from "../ssh/failure";
import { expandHome, readTextFile } from "../ssh/text-file";
import { describeObject, identityOf } from "./manifests";

const MAX_ENTRIES = 5000;
const MOST_PROBLEMS = 20;

/** Where it is from, as an error names it. */
interface Found {
  readonly property: string;
  readonly place: string;
  readonly value: unknown;
}

class Unreadable extends Error {}

/** Hidden files are editors' and version control's. A link is followed, but to each folder only once. */
async function filesUnder(root: string): Promise<string[]> {
  const seen = new Set<string>();
  let entries = 0;
  const walk = async (folder: string): Promise<string[]> => {
    const real = await realpath(folder);
    if (seen.has(real)) return [];
    seen.add(real);
    const names = (await readdir(folder)).filter((name) => !name.startsWith(".")).sort();
    entries += names.length;
    if (entries > MAX_ENTRIES) throw new Unreadable(`${root} has more than ${MAX_ENTRIES} entries.`);
    const files: string[] = [];
    for (const path of names.map((name) => join(folder, name))) {
      if ((await stat(path)).isDirectory()) files.push(...(await walk(path)));
      else if (/\.(ya?ml|json)$/i.test(path)) files.push(path);
    }
    return files;
  };
  try {
    return await walk(root);
  } catch (thrown) {
    throw thrown instanceof Unreadable
      ? thrown
      : new Unreadable(`${root} cannot be read as a folder (${errnoOf(thrown)}).`);
  }
}

function documentsIn(property: string, name: string, source: string): Found[] {
  const read = readDocuments(source);
  if ("problem" in read) throw new Unreadable(`${name} ${read.problem}.`);
  return read.documents.map(({ value, line }) => ({ property, place: `${name}, line ${line},`, value }));
}

async function documentsUnder(folder: string): Promise<Found[]> {
  const paths = await filesUnder(expandHome(folder));
  if (paths.length === 0) throw new Unreadable(`${folder} has no .yaml, .yml or .json file.`);
  const texts = new Map<string, string>();
  let bytes = 0;
  for (const path of paths) {
    const file = await readTextFile(path, MAX_YAML_BYTES, (text) => text);
    if (file.state !== "read") throw new Unreadable(`${path} ${file.state === "missing" ? "is gone" : file.reason}.`);
    if (/[\0\uFFFD]/.test(file.text)) throw new Unreadable(`${path} is not text in UTF-8 or UTF-16.`);
    bytes += Buffer.byteLength(file.text);
    if (bytes > MAX_YAML_BYTES)
      throw new Unreadable(`${folder} has more than ${MAX_YAML_BYTES >> 20} MiB of manifests.`);
    texts.set(path, file.text);
  }
  return [...texts].flatMap(([path, text]) => documentsIn("folder", path, text));
}

/** kubectl prints several objects as a List, and the API as a kind such as SecretList, whose items have no kind. */
function unpacked(found: Found): Found[] {
  const { value } = found;
  if (Array.isArray(value)) return value.flatMap((item: unknown) => unpacked({ ...found, value: item }));
  const kind = isRecord(value) && typeof value.kind === "string" ? /^(.*)List$/.exec(value.kind)?.[1] : undefined;
  if (kind === undefined || !isRecord(value) || !("items" in value)) return [found];
  const implied = kind === "" ? {} : { apiVersion: value.apiVersion, kind };
  const items: unknown[] = [value.items ?? []].flat();
  return items.flatMap((item) => unpacked({ ...found, value: isRecord(item) ? { ...implied, ...item } : item }));
}

/** What the API added to an object that was saved from a cluster. Another cluster would refuse it. */
const SERVER_FIELDS = ["resourceVersion", "uid", "managedFields", "creationTimestamp", "generation", "selfLink"];

function withoutServerFields(value: unknown): unknown {
  if (!isRecord(value) || !isRecord(value.metadata)) return value;
  const kept = Object.entries(value.metadata).filter(([key, field]) => !SERVER_FIELDS.includes(key) && field !== null);
  return { ...value, metadata: Object.fromEntries(kept) };
}

export interface Addon extends AddonSummary {
  readonly objects: Manifest[];
  /** Whether Helm is waited for. */
  readonly waits: boolean;
}

/** The objects of an add-on, from all of its sources, and all that is wrong with them. */
export async function readAddon(name: string, given: unknown): Promise<Addon> {
  const { value, problems: invalidFields } = salvage(addon, given);
  const problems: Diagnostic[] = [...invalidFields];
  const { yaml, folder, chart } = value;
  const reading = async (property: string, read: () => Found[] | Promise<Found[]>): Promise<Found[]> => {
    try {
      return await read();
    } catch (thrown) {
      if (!(thrown instanceof Unreadable)) throw thrown;
      problems.push(invalid(property, thrown.message, "Correct it."));
      return [];
    }
  };
  const found = [
    ...(value.objects ?? []).map((one, index) => ({ property: pathOf(["objects", index]), place: "This", value: one })),
    ...(yaml === undefined ? [] : await reading("yaml", () => documentsIn("yaml", "The text", yaml))),
    ...(folder === undefined ? [] : await reading("folder", () => documentsUnder(folder))),
    ...(chart ? chartObjects(name, chart) : []).map((one) => ({ property: "chart", place: "The chart", value: one })),
  ].flatMap(unpacked);

  const objects = new Map<string, Manifest>();
  for (const { property, place, value: one } of found) {
    const { data: object, error } = manifest.safeParse(withoutServerFields(one));
    const lacking = pathOf(error?.issues[0]?.path ?? []);
    if (object === undefined) {
      const fix =
        "Each has `apiVersion`, `kind` and `metadata.name`. Keep other files, such as Helm's values, elsewhere.";
      problems.push(
        invalid(property, `${place} is not a Kubernetes object${lacking && `: it has no ${lacking}`}.`, fix),
      );
    } else if (objects.has(identityOf(object))) {
      problems.push(invalid(property, `${place} repeats ${object.kind} ${object.metadata.name}.`, "Keep one of them."));
    } else objects.set(identityOf(object), object);
  }
  // Text that came out empty by mistake would delete all that the add-on has made.
  if (problems.length === 0 && objects.size === 0 && value.objects === undefined)
    problems.push(invalid("", "This add-on has no objects.", "Give it some, or remove it."));
  const waits = chart?.wait ?? true;
  return {
    objects: [...objects.values()],
    listed: [...objects.values()].map(describeObject),
    needsHelm: [...objects.values()].some(isChart),
    ...(chart?.secretValues && { secretValues: true }),
    needsNode: waits && [...objects.values()].some((object) => isChart(object) && !isBootstrap(object)),
    waits,
    problems: problems.slice(0, MOST_PROBLEMS),
  };
}
