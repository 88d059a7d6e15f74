// Turns the samples into the figures that `--json` prints.
import { availableParallelism, cpus, totalmem } from "node:os";
import { MOST_FULL_WORKERS, SERVERS } from "./plan.mjs";

export const sum = (values) => values.reduce((total, value) => total + value, 0);
const known = (values) => values.filter(Number.isFinite);
const rounded = (value) => (Number.isFinite(value) ? Number(value.toFixed(3)) : null);
const worst = (values) => rounded(Math.max(...known(values)));
const mapValues = (object, map) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

function median(values) {
  const sorted = known(values).sort((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

const spread = (values) => ({
  median: rounded(median(values)),
  min: rounded(Math.min(...values)),
  max: rounded(Math.max(...values)),
  runs: values.length,
});

function summarizeTimes(samples) {
  const timed = Object.entries(samples).filter(([, [first]]) => "seconds" in first);
  return mapValues(Object.fromEntries(timed), (runs) => ({
    ...spread(runs.map(({ seconds }) => seconds)),
    peakMiB: worst(runs.map(({ peakMiB }) => peakMiB)),
    cpu: mapValues(runs[0].cpu ?? {}, (_, role) => rounded(median(runs.map(({ cpu }) => cpu[role])))),
  }));
}

function summarizeSize(samples, workers) {
  const seconds = summarizeTimes(samples);
  const time = (name) => seconds[name]?.median;
  const { firstUp = [], noopPreview = [], bastionUp = [], growth = [], checkpoint = [] } = samples;
  const ours = Object.values(samples).flatMap((list) => list.filter(({ runs }) => runs));
  const over = (name, ...floors) => rounded(time(name) / sum(floors.map(time)));
  return {
    lightHosts: workers > MOST_FULL_WORKERS,
    upOverFloor: over("firstUp", "engineFloorUp", "hostsFloor"),
    upOverParallel256: over("firstUp", "wideUp"),
    upgradeOverFloor: over("upgrade", "engineFloorUpgrade", "hostsFloorUpgrade"),
    // A plain refresh reads every resource twice, first for its preview.
    refreshOverFloor: over("refresh", "engineFloorRefresh", "hostsFloorLook", "hostsFloorLook"),
    destroyOverFloor: over("destroy", "engineFloorDestroy", "hostsFloorUninstall"),
    firstPreviewOverFloor: over("firstPreview", "engineFloorFirstPreview", "sshRound"),
    noopPreviewOverFloor: over("noopPreview", "engineFloorPreview"),
    connectionsPerHost: worst(
      ours.flatMap(({ connections, runs }) => connections.map((count) => Math.ceil(count / runs))),
    ),
    commandsPerWorker: worst(firstUp.flatMap(({ commands }) => commands.slice(SERVERS))),
    commandsOnServers: worst(firstUp.map(({ commands }) => sum(commands.slice(0, SERVERS)))),
    noopConnections: worst(noopPreview.map(({ connections }) => sum(connections))),
    bastionConnections: worst(bastionUp.map(({ connections }) => connections.at(-1))),
    peakMiB: worst(ours.map(({ peakMiB }) => peakMiB)),
    stateKiBPerWorker: worst(growth.map(({ kiB }) => kiB)),
    stateFileKiBPerWorker: worst(growth.map(({ fileKiB }) => fileKiB)),
    stateFileKiB: worst(checkpoint.map(({ ours }) => ours)),
    engineFloorStateFileKiB: worst(checkpoint.map(({ floor }) => floor)),
    seconds,
  };
}

/** Another build's samples, with the floors of the run. */
const addFloors = (own, samples) =>
  mapValues(samples, (all, size) => ({
    ...Object.fromEntries(Object.entries(all).filter(([name]) => /Floor|sshRound|roundTrip/.test(name))),
    ...own[size],
  }));

/**
 * A figure that is measured at several sizes takes its worst value. A figure that was not measured is null. `against`
 * has the same figures for each of the `others`.
 */
export function computeFigures(samples, others) {
  const { any, ...bySize } = samples;
  const sizes = mapValues(bySize, (samples, workers) => summarizeSize(samples, Number(workers)));
  const seconds = summarizeTimes(any);
  const overSizes = (key) => worst(Object.values(sizes).map((size) => size[key]));
  const ratio = (above, below) => rounded(above?.median / below?.median);
  return {
    upOverFloor: overSizes("upOverFloor"),
    upOverParallel256: overSizes("upOverParallel256"),
    upgradeOverFloor: overSizes("upgradeOverFloor"),
    refreshOverFloor: overSizes("refreshOverFloor"),
    destroyOverFloor: overSizes("destroyOverFloor"),
    firstPreviewOverFloor: overSizes("firstPreviewOverFloor"),
    noopPreviewOverFloor: overSizes("noopPreviewOverFloor"),
    cloudUpOverFloor: ratio(seconds.cloudUp, seconds.cloudFloor),
    preview20Over1: ratio(seconds.preview20, seconds.preview1),
    preview8PoolsOver1: ratio(seconds.preview8Pools, seconds.preview20),
    connectionsPerHost: overSizes("connectionsPerHost"),
    commandsPerWorker: overSizes("commandsPerWorker"),
    noopConnections: overSizes("noopConnections"),
    time200Over20: ratio(sizes[200]?.seconds.firstUp, sizes[20]?.seconds.firstUp),
    peakMiB: overSizes("peakMiB"),
    stateKiBPerWorker: overSizes("stateKiBPerWorker"),
    stateKiBPerWorkerWithRsaKey: worst((any.rsaGrowth ?? []).map(({ kiB }) => kiB)),
    importOverPulumi: ratio(seconds.importOurs, seconds.importPulumi),
    roundTripMs: spread((any.roundTrip ?? []).map(({ milliseconds }) => milliseconds)),
    machine: {
      cpu: cpus()[0].model,
      cores: availableParallelism(),
      memoryGiB: Math.round(totalmem() / 2 ** 30),
      node: process.version,
    },
    seconds,
    sizes,
    against: others && mapValues(others, (own) => computeFigures(addFloors(own, samples))),
  };
}
