// The benchmark itself, on the lab's network.
import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { connectLab } from "../test/lab/index.mjs";
import { lightHosts } from "../test/lab/light/hosts.mjs";
import { repository } from "../test/lab/paths.mjs";
import { figuresOf } from "./figures.mjs";
import { addresses, counting, installByScript, nextVersion, serverConfig, version } from "./hosts.mjs";
import { startOperator } from "./operator.mjs";
import { MOST_FULL_WORKERS, resultFile, SERVERS } from "./plan.mjs";
import { Stack } from "./stack.mjs";

const plan = JSON.parse(process.argv[2]);
const wants = (part) => plan.parts.includes(part);
if (plan.profile) mkdirSync(plan.profile, { recursive: true });
const lab = await connectLab();
const operator = await startOperator();
const servers = await lab.addHosts(SERVERS);

/** Every sample so far, by the number of workers and by name. Those of no size are under "any". */
const samples = { any: {} };
function note(size, name, { output, ...sample }) {
  ((samples[size] ??= {})[name] ??= []).push(sample);
  writeFileSync(resultFile, JSON.stringify(figuresOf(samples), null, 2));
  if (sample.seconds)
    console.error(`bench: ${size === "any" ? "" : `${size} workers, `}${name} ${sample.seconds.toFixed(2)} s`);
  if (plan.profile && output) writeFileSync(resolve(plan.profile, `${size}-${name}.log`), output);
}

const ourStack = () => Stack.create(operator, "ours", plan.profile && resolve(plan.profile));
const settings = (someServers, workers, more) => ({
  servers: addresses(someServers),
  workers: addresses(workers),
  version,
  mirror: lab.mirror,
  config: serverConfig,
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
  const [stack, workers] = [await ourStack(), await lightHosts(20 - SERVERS)];
  for (let count = 0; count < 3; count++) {
    note("any", "preview1", await stack.declare(settings(servers.slice(0, 1), [])).preview());
    note("any", "preview20", await stack.declare(settings(servers, workers)).preview());
  }
}

async function round(workers, spare, isFirst) {
  const size = workers.length;
  const hosts = [...servers, ...workers];
  const measure = async (name, work, among = hosts) => note(size, name, await counting(among, work));
  for (const time of await operator.roundTrips()) note("any", "roundTrip", { milliseconds: time });

  if (wants("parallel")) note(size, "hostsFloor", await installByScript(operator, "parallel", servers, workers));
  if (wants("serial")) note(size, "serialScript", await installByScript(operator, "serial", servers, workers));
  const floor = (await Stack.create(operator, "floor")).declare(settings(servers, workers));
  note(size, "engineFloorUp", await floor.up());

  const ours = await ourStack();
  if (wants("bastion") && isFirst) {
    ours.declare(settings(servers, workers, { proxy: { host: spare.address, user: "pi" } }));
    await measure("bastionPreview", ours.preview, [...hosts, spare]);
  }
  await measure("firstPreview", ours.declare(settings(servers, workers)).preview);
  await measure("firstUp", ours.up);
  const [own, idle] = [ours, floor].map((stack) => stack.checkpoint());
  if (own.resources !== idle.resources) throw new Error("the floor no longer has the library's shape");
  note(size, "checkpoint", { ours: own.fileKiB, floor: idle.fileKiB });
  if (plan.profile) writeFileSync(resolve(plan.profile, `${size}-checkpoint.json`), own.text);

  if (wants("noop")) {
    for (let count = 0; count < (isFirst ? 3 : 1); count++) {
      note(size, "engineFloorPreview", await floor.preview("--expect-no-changes"));
      await measure("noopPreview", () => ours.preview("--expect-no-changes"));
    }
    await measure("noopUp", () => ours.up("--expect-no-changes"));
  }
  const grown = wants("add") ? [...workers, spare] : workers;
  if (wants("add")) {
    await measure("oneMoreWorker", ours.declare(settings(servers, grown)).up, [...hosts, spare]);
    const { kiB, fileKiB } = ours.checkpoint();
    note(size, "growth", { kiB: kiB - own.kiB, fileKiB: fileKiB - own.fileKiB });
  }
  if (wants("refresh")) await measure("refresh", ours.refresh);
  if (wants("upgrade")) await measure("upgrade", ours.declare(settings(servers, grown, { version: nextVersion })).up);
  await measure("destroy", ours.destroy);
}

if (wants("import")) await measureImports();
if (wants("previews")) await measurePreviews();
for (const { workers: size, rounds } of plan.sizes) {
  const full = size <= MOST_FULL_WORKERS;
  const hosts = await (full ? lab.addHosts(size + 1) : lightHosts(size + 1));
  for (let count = 0; count < rounds; count++) await round(hosts.slice(0, size), hosts[size], count === 0);
  if (full) await lab.removeHosts(hosts);
}
// The lab's end takes the hosts and the operator with it.
process.exit();
