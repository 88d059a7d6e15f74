import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { exitStatus } from "../test/lab/command.mjs";
import { repository } from "../test/lab/paths.mjs";
import { setUp } from "./set-up.mjs";
import { installModules } from "./set-up/modules.mjs";
import { run } from "./set-up/step.mjs";
import { runLabTests } from "./test/lanes.mjs";
import { Tally } from "./test/tally.mjs";

const timeLimit = 30 * 60_000;
const needsLab = (file) => /^test\/(lab|e2e)\//.test(file);
const isTest = (file) =>
  needsLab(file) ? /^test\/(lab\/.+|e2e\/[^/]+)\.test\.mjs$/.test(file) : file.endsWith(".test.ts");

function chooseFiles(args) {
  const inRepository = (path) => relative(repository, path).replaceAll(sep, "/");
  if (args.length === 0) {
    const all = readdirSync(join(repository, "test"), { recursive: true });
    const files = all.map((file) => inRepository(join(repository, "test", file))).filter(isTest);
    // The lab proves itself before it judges the library.
    return files.sort().sort((a, b) => b.startsWith("test/lab/") - a.startsWith("test/lab/"));
  }
  return args.map((arg) => {
    const path = resolve(process.env.INIT_CWD ?? ".", arg);
    if (!existsSync(path)) throw new Error(`no such test file: ${arg}`);
    return inRepository(path);
  });
}

async function runUnitTests(files, path, reporters) {
  const loopbackOnly = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
  const [program, ...args] = [
    ...(process.platform === "linux" && process.getuid() === 0 ? loopbackOnly : []),
    ...["node", "--import", "tsx", "--test", ...reporters, ...files],
  ];
  const env = { ...process.env, PATH: path };
  const child = spawn(program, args, { cwd: repository, env, stdio: "inherit", timeout: timeLimit });
  return exitStatus(...(await once(child, "exit")));
}

/** Real machines need the caller's own network, SSH files and Pulumi, and nothing of the lab. */
async function runOnMachines(file, tally) {
  await installModules();
  await run("npm", ["run", "--silent", "build"]);
  const env = { ...process.env, KUBEWRIGHT_MACHINES: resolve(process.env.INIT_CWD ?? ".", file) };
  await tally.count(async (reporters) => {
    const args = ["--test", ...reporters, "test/e2e/machines.test.mjs"];
    const child = spawn(process.execPath, args, { cwd: repository, env, stdio: "inherit", timeout: timeLimit });
    return exitStatus(...(await once(child, "exit")));
  });
}

async function runHere(tally) {
  const args = process.argv.slice(2);
  const files = chooseFiles(args);
  const unitFiles = files.filter((file) => !needsLab(file));
  const labFiles = files.filter(needsLab);
  // Only end-to-end tests load dist/.
  const needsBuild = args.length === 0 || files.some((file) => file.startsWith("test/e2e/"));
  const { path, noLab } = await setUp({ build: needsBuild ? "require" : "skip" });

  const unitTests = async () => {
    if (unitFiles.length > 0) await tally.count((reporters) => runUnitTests(unitFiles, path, reporters));
  };
  if (!noLab && labFiles.length > 0) return runLabTests(labFiles, tally, unitTests);
  await unitTests();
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
