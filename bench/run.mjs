// The benchmark itself, on the lab's network.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, join } from "node:path";
import { connectLab } from "../test/lab/index.mjs";
import { lightHosts } from "../test/lab/light/hosts.mjs";
import { repository, state } from "../test/lab/paths.mjs";
import { measureCloud } from "./cloud.mjs";
import { computeFigures } from "./figures.mjs";
import { finishEngineFloors, measureHostFloor, measureHostFloors } from "./floors.mjs";
import { addresses, measureHosts, nextVersion, renderSlowStart, runOnAll, serverConfig, version } from "./hosts.mjs";
import { startMirror } from "./mirror.mjs";
import { startOperator } from "./operator.mjs";
import { MOST_FULL_WORKERS, MOST_WORKERS_WITH_WHOLE_RELEASE, resultFile, resultFolder, SERVERS } from "./plan.mjs";
import { Stack } from "./stack.mjs";

const plan = JSON.parse(process.argv[2]);
const lab = await connectLab();
const operator = await startOperator();
const servers = await lab.addHosts(SERVERS);

/** Every sample so far, by the number of workers and by name. Samples that depend on no size are under "any". */
const samples = { any: {} };
/** The same for each of the other builds, by the name of its folder. */
const others = {};
function note(size, name, { output, timeline, ...sample }, library) {
  const build = library && basename(library);
  (((build ? (others[build] ??= {}) : samples)[size] ??= {})[name] ??= []).push(sample);
  writeFileSync(resultFile, JSON.stringify(computeFigures(samples, others), null, 2));
  const title = build ? `${name}-${build}` : name;
  if (sample.seconds)
    console.error(`bench: ${size === "any" ? "" : `${size} workers, `}${title} ${sample.seconds.toFixed(2)} s`);
  if (output) writeFileSync(join(resultFolder, `${size}-${title}.log`), timeline);
}

/** The folders of the other builds, and then this checkout. */
const libraries = [...plan.against, undefined];
const createStack = (program, library) => Stack.create(operator, program, { profile: plan.profile, library });
const settings = (someServers, workers, more) => ({
  servers: addresses(someServers),
  workers: addresses(workers),
  version,
  mirror: lab.mirror,
  config: serverConfig,
  // Hundreds of hosts that share a few cores answer late.
  timeouts: { connect: 60 },
  ...more,
});

async function measureImports() {
  const load = (name) => `const t = performance.now(); require("${name}"); console.log(performance.now() - t)`;
  for (let count = 0; count < 9; count++) {
    for (const [key, name] of Object.entries({ importPulumi: "@pulumi/pulumi", importOurs: "pulumi-kubewright" })) {
      const { output } = await operator.time(["node", "--eval", load(name)], { cwd: repository });
      note("any", key, { seconds: Number(output) / 1000 });
    }
  }
}

async function measurePreviews() {
  const workers = await lightHosts(20 - SERVERS);
  const stacks = await Promise.all(libraries.map((library) => createStack("ours", library)));
  const programs = {
    preview1: settings(servers.slice(0, 1), []),
    preview20: settings(servers, workers),
    preview8Pools: settings(servers, workers, { pools: 8 }),
  };
  for (let count = 0; count < 3; count++)
    for (const [name, program] of Object.entries(programs))
      for (const [index, stack] of stacks.entries())
        note("any", name, await stack.declare(program).preview(), libraries[index]);
}

/** What a worker adds to the state where the program holds the key, with ssh-keygen's default size. */
async function measureStateWithKey() {
  const [file, workers] = [join(state, "rsa"), await lightHosts(4)];
  execFileSync("ssh-keygen", ["-q", "-t", "rsa", "-N", "", "-f", file]);
  const [privateKey, publicKey] = [file, `${file}.pub`].map((path) => readFileSync(path, "utf8"));
  await runOnAll([servers[0], ...workers], `echo '${publicKey}' >>~pi/.ssh/authorized_keys`);
  for (const library of libraries) {
    const stack = await createStack("ours", library);
    const sizes = [];
    for (const count of [1, workers.length]) {
      await stack.declare(settings([servers[0]], workers.slice(0, count), { privateKey })).up("--skip-preview");
      sizes.push(stack.checkpoint());
    }
    writeFileSync(join(resultFolder, "state-with-key.json"), sizes[1].text);
    note("any", "rsaGrowth", { kiB: (sizes[1].kiB - sizes[0].kiB) / (workers.length - 1) }, library);
    await stack.destroy();
  }
}

/** A preview is short, and a computer's speed drifts. So the floors and the builds take turns. */
async function measureFirstPreviews(workers, usual, floor) {
  const [size, hosts] = [workers.length, [...servers, ...workers]];
  const stacks = await Promise.all(libraries.map((library) => createStack("ours", library)));
  for (let count = 0; count < 3; count++) {
    if (floor) note(size, "sshRound", await measureHostFloor(operator, hosts, "round", usual));
    if (floor) note(size, "engineFloorFirstPreview", await floor.preview());
    for (const [index, stack] of stacks.entries())
      note(
        size,
        "firstPreview",
        { ...(await measureHosts(hosts, stack.declare(usual).preview)), runs: 1 },
        libraries[index],
      );
  }
}

/** Takes one build's stack from its first `up` to its destroy. */
async function measureBuild({ workers, spare, usual, floor, wants }, library) {
  const hosts = [...servers, ...workers];
  const keep = (name, sample) => note(workers.length, name, sample, library);
  /** `runs` is how many of the engine's runs in this command may connect. A plain command has a preview before it. */
  const measure = async (name, runs, work, among = hosts) => keep(name, { ...(await measureHosts(among, work)), runs });

  const ours = await createStack("ours", library);
  if (wants("bastion") && !library) {
    ours.declare({ ...usual, proxy: { host: spare.address, user: "pi" } });
    const up = () => ours.up("--skip-preview");
    const commands = { bastionPreview: ours.preview, bastionUp: up, bastionDestroy: ours.destroy };
    for (const [name, work] of Object.entries(commands)) keep(name, await measureHosts(hosts, work, [spare]));
  }
  ours.declare(usual);
  if (wants("wide") && !library) {
    keep("wideUp", await measureHosts(hosts, () => ours.up("--parallel", "256")));
    // Any `--parallel` turns off the work ahead of the engine, and this one is the engine's default.
    for (const command of ["refresh", "destroy"]) {
      const work = () => ours.pulumi(command, "--yes", "--parallel", String(4 * availableParallelism()));
      keep(`${command}WithoutWorkAhead`, await measureHosts(hosts, work));
    }
  }
  await measure("firstUp", 2, ours.up);
  const [own, idle] = [ours.checkpoint(), floor && floor.checkpoint()];
  if (idle && idle.resources !== own.resources) throw new Error("the floor no longer has the library's shape");
  keep("checkpoint", { ours: own.fileKiB, floor: idle.fileKiB });

  if (wants("noop")) {
    for (let count = 0; count < 3; count++) {
      if (floor) keep("engineFloorPreview", await floor.preview("--expect-no-changes"));
      await measure("noopPreview", 1, () => ours.preview("--expect-no-changes"));
    }
    if (!library) await measure("noopUp", 2, () => ours.up("--expect-no-changes"));
  }
  if (wants("refresh")) await measure("refresh", 2, ours.refresh);
  const upgraded = wants("upgrade") ? { ...usual, version: nextVersion } : usual;
  if (wants("upgrade")) await measure("upgrade", 2, ours.declare(upgraded).up);
  if (wants("add") && !library) {
    const before = ours.checkpoint();
    ours.declare({ ...upgraded, workers: addresses([...workers, spare]) });
    await measure("oneMoreWorker", 2, ours.up, [...hosts, spare]);
    const { kiB, fileKiB } = ours.checkpoint();
    keep("growth", { kiB: kiB - before.kiB, fileKiB: fileKiB - before.fileKiB });
  }
  await measure("destroy", 1, ours.destroy);
}

async function round(workers, spare, mirror, parts) {
  const context = { wants: (part) => parts.includes(part), note: (name, sample) => note(workers.length, name, sample) };
  const { wants } = context;
  const usual = settings(servers, workers, { mirror });
  for (const time of await operator.roundTrips()) note("any", "roundTrip", { milliseconds: time });

  if (wants("floors")) await measureHostFloors(operator, [...servers, ...workers], usual, context);
  const floor = wants("floors") && (await createStack("floor")).declare(usual);
  if (wants("preview")) await measureFirstPreviews(workers, usual, floor);
  if (floor) context.note("engineFloorUp", await floor.up());
  for (const library of libraries) await measureBuild({ workers, spare, usual, floor, wants }, library);
  if (floor) await finishEngineFloors(floor, usual, context);
}

const SHRINK = 64;
const wholeMirror = await startMirror([version, nextVersion]);
const smallMirror = await startMirror([version, nextVersion], SHRINK);

if (plan.once.includes("import")) await measureImports();
if (plan.once.includes("previews")) await measurePreviews();
if (plan.once.includes("state")) await measureStateWithKey();
if (plan.once.includes("cloud"))
  await measureCloud(lab, operator, createStack, wholeMirror, (name, sample) => note("any", name, sample));
await runOnAll(servers, renderSlowStart("server"));
for (const size of plan.sizes) {
  const full = size <= MOST_FULL_WORKERS;
  console.error(`bench: booting ${size + 1} ${full ? "" : "light "}hosts`);
  const hosts = await (full ? lab.addHosts(size + 1) : lightHosts(size + 1));
  await runOnAll(hosts, renderSlowStart("agent"));
  const mirror = size > MOST_WORKERS_WITH_WHOLE_RELEASE ? smallMirror : wholeMirror;
  for (const parts of plan.rounds) await round(hosts.slice(0, size), hosts[size], mirror, parts);
  if (full) await lab.removeHosts(hosts);
}
// Stopping the lab also stops the hosts and the operator.
process.exit();
