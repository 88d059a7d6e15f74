import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { wantedDistribution } from "../test/e2e/distribution.mjs";
import { quickNode } from "../test/lab/exec.mjs";
import { down, isUp, up } from "../test/lab/lifecycle.mjs";
import { repository } from "../test/lab/paths.mjs";
import { setUp } from "./set-up.mjs";
import { installModules } from "./set-up/modules.mjs";
import { run } from "./set-up/step.mjs";
import { haveTools } from "./set-up/tools.mjs";
import { runJob } from "./test/job.mjs";
import { labJob } from "./test/lanes.mjs";
import { laneCount, runQueue } from "./test/queue.mjs";
import { Tally } from "./test/tally.mjs";

const needsLab = (file) => /^test\/(lab|e2e)\//.test(file);
const isTest = (file) =>
  needsLab(file) ? /^test\/(lab\/.+|e2e\/[^/]+)\.test\.mjs$/.test(file) : file.endsWith(".test.ts");

function chooseFiles(args) {
  const inRepository = (path) => relative(repository, path).replaceAll(sep, "/");
  if (args.length === 0) {
    const all = readdirSync(join(repository, "test"), { recursive: true });
    return all
      .map((file) => inRepository(join(repository, "test", file)))
      .filter(isTest)
      .sort();
  }
  return args.map((arg) => {
    const path = resolve(process.env.INIT_CWD ?? ".", arg);
    if (!existsSync(path)) throw new Error(`no such test file: ${arg}`);
    return inRepository(path);
  });
}

/** The files that take minutes, longest first. They start first, so that the short ones fill the end of the run. */
const LONG =
  "day-two-servers faults day-two-upkeep recovery hetzner clouds lifecycle openstack-k3s servers openstack hosts"
    .split(" ")
    .map((name) => `test/e2e/${name}.test.mjs`);
const placeOf = (file) => (LONG.includes(file) ? LONG.indexOf(file) : LONG.length);

function unitCommand(files, reporters) {
  const loopbackOnly = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
  return [
    ...(process.platform === "linux" && process.getuid() === 0 ? loopbackOnly : []),
    ...["node", "--require", "tsx/cjs", "--test", ...reporters, ...files],
  ];
}

/** Real machines need the caller's own network, SSH files and Pulumi, and nothing of the lab. */
async function runOnMachines(file, tally) {
  await installModules();
  await run("npm", ["run", "--silent", "build"]);
  const env = { KUBEWRIGHT_MACHINES: resolve(process.env.INIT_CWD ?? ".", file) };
  const test = "test/e2e/machines.test.mjs";
  await tally.count((reporters) => runJob(test, [process.execPath, "--test", ...reporters, test], { env }));
}

async function runHere(tally) {
  const args = process.argv.slice(2);
  const files = chooseFiles(args);
  const unitFiles = files.filter((file) => !needsLab(file));
  const labFiles = files.filter(needsLab).sort((a, b) => placeOf(a) - placeOf(b));
  const distribution = wantedDistribution();
  // Only end-to-end tests load dist/.
  const needsBuild = args.length === 0 || files.some((file) => file.startsWith("test/e2e/"));
  const keystone = files.some((file) => /openstack/i.test(file + readFileSync(join(repository, file), "utf8")));
  const runtime = files.some((file) => readFileSync(join(repository, file), "utf8").includes("runtime.mjs"));
  const { path, noLab } = await setUp({ build: needsBuild ? "require" : "skip", keystone, runtime });

  const usesLab = !noLab && labFiles.length > 0;
  const borrowed = usesLab && isUp();
  if (borrowed) console.log("Using the lab that is already up.");
  const lanes = borrowed ? 1 : laneCount();
  const collect = lanes > 1 && labFiles.length + Math.min(unitFiles.length, 1) > 1;
  const jobs = usesLab ? labFiles.map((file) => labJob(file, tally, { collect, borrowed, distribution })) : [];
  const env = { PATH: path, ...(haveTools() && quickNode()) };
  const runUnits = (reporters) => runJob("the unit tests", unitCommand(unitFiles, reporters), { env, collect });
  if (unitFiles.length > 0) jobs.splice(LONG.length, 0, { needs: [], run: () => tally.count(runUnits) });
  if (usesLab && !borrowed) await up({ temporary: true });
  try {
    await runQueue(jobs, lanes);
  } finally {
    if (usesLab && !borrowed) await down();
  }

  if (!noLab) return;
  for (const file of labFiles) console.log(`skipped ${file}: ${noLab}`);
  tally.skipped += labFiles.length;
}

const tally = new Tally();
try {
  const machines = process.env.KUBEWRIGHT_MACHINES;
  await (machines ? runOnMachines(machines, tally) : runHere(tally));
} catch (error) {
  console.error(error.message);
  tally.failed++;
}

const skipFails = process.env.CI === "true" && tally.skipped > 0;
if (skipFails) console.log("With CI=true, a skipped test fails the run.");
console.log(`\n${tally}`);
process.exitCode = tally.failed > 0 || skipFails ? 1 : 0;
