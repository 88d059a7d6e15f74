import { existsSync, readdirSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { repository } from "../../test/lab/paths.mjs";

const e2e = (names) => names.split(" ").map((name) => `test/e2e/${name}.test.mjs`);

/** The files that take minutes, longest first. They start first, so that the short ones fill the end of the run. */
const LONG = e2e(
  "faults day-two-upkeep day-two-servers recovery clouds lifecycle openstack-k3s hetzner openstack platform platform-datastore platform-example servers install trust hosts day-two-undo",
);

/** With these a run would not fit CI's 25 minutes on two cores. The end-to-end tests drive the same stand-ins. */
const isExtended = (file) =>
  e2e(
    "faults day-two-servers day-two-upkeep day-two-undo machines hetzner install-ways platform-example platform-datastore",
  ).includes(file) || /\/(stand-in|controller)\.test\.mjs$/.test(file);

export const needsLab = (file) => /^test\/(lab|e2e)\//.test(file);
const isTest = (file) =>
  needsLab(file) ? /^test\/(lab\/.+|e2e\/[^/]+)\.test\.mjs$/.test(file) : file.endsWith(".test.ts");

const inRepository = (path) => relative(repository, path).replaceAll(sep, "/");
const placeOf = (file) => (LONG.includes(file) ? LONG.indexOf(file) : LONG.length);

function named(arg) {
  const path = resolve(process.env.INIT_CWD ?? ".", arg);
  if (!existsSync(path)) throw new Error(`no such test file: ${arg}`);
  return inRepository(path);
}

/** The files to run, in order, and those that the usual run leaves to `--extended`. */
export function chooseFiles(args) {
  const all = readdirSync(join(repository, "test"), { recursive: true })
    .map((file) => inRepository(join(repository, "test", file)))
    .filter(isTest)
    .sort();
  const extended = all.filter(isExtended);
  const files =
    args.length === 0
      ? all.filter((file) => !isExtended(file))
      : args.flatMap((arg) => (arg === "--extended" ? extended : [named(arg)]));
  return { files: files.sort((a, b) => placeOf(a) - placeOf(b)), left: args.length === 0 ? extended : [] };
}
