import { SERVERS } from "./plan.mjs";

/** The most that each figure may be, by the number of workers. */
const SIZE_TARGETS = {
  upOverFloor: (workers) => (workers > 20 ? 1.4 : 1.15),
  upOverParallel256: () => 1.1,
  upgradeOverFloor: () => 1.4,
  refreshOverFloor: () => 1.4,
  destroyOverFloor: () => 1.4,
  firstPreviewOverFloor: () => 1.5,
  noopPreviewOverFloor: () => 1.15,
  connectionsPerHost: () => 1,
  noopConnections: () => 0,
  peakMiB: () => 300,
  stateKiBPerWorker: () => 6,
};

const TARGETS = {
  cloudUpOverFloor: 1.4,
  stateKiBPerWorkerWithRsaKey: 6,
  preview20Over1: 2,
  preview8PoolsOver1: 1.5,
  time200Over20: 10,
  importOverPulumi: 1.25,
};

const shown = (value) => (typeof value === "number" ? String(Number(value.toFixed(2))) : "-");
const spread = ({ median, min, max, runs }) => `${shown(median)} (${shown(min)} to ${shown(max)}, n=${runs})`;

function table(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

/** The figures that have a target, for each of the other builds and then for this one. */
function compare(results) {
  const builds = [...Object.entries(results.against), ["this checkout", results]];
  const row = (name, read) => [name, ...builds.map(([, figures]) => shown(read(figures)))];
  return table([
    ["figure", ...builds.map(([name]) => name)],
    ...Object.keys(SIZE_TARGETS).flatMap((key) =>
      Object.keys(results.sizes).map((size) => row(`${key}, ${size} workers`, ({ sizes }) => sizes[size][key])),
    ),
    ...Object.keys(TARGETS).map((key) => row(key, (figures) => figures[key])),
  ]);
}

export function describe(results) {
  const { machine, roundTripMs, seconds } = results;
  const sizes = Object.entries(results.sizes);
  const heads = sizes.map(([workers, { lightHosts }]) => `${workers} ${lightHosts ? "light " : ""}workers`);
  const across = (name, cell) => [name, ...sizes.map(([, size]) => cell(size))];
  const operations = [...new Set(sizes.flatMap(([, size]) => Object.keys(size.seconds)))];
  const counts = Object.keys(sizes[0][1]).filter((key) => !["seconds", "lightHosts"].includes(key));
  const judge = (name, value, most) => [
    ...[name, shown(value), shown(most)],
    value === null ? "not measured" : value <= most ? "holds" : "missed",
  ];
  return [
    `${SERVERS} servers, round trip ${spread(roundTripMs)} ms, ${machine.cores} cores of ${machine.cpu}, Node.js ${machine.node}`,
    table([
      ["seconds: median (spread)", ...heads],
      ...operations.map((name) => across(name, (size) => (size.seconds[name] ? spread(size.seconds[name]) : "-"))),
      ...counts.map((key) => across(key, (size) => shown(size[key]))),
    ]),
    table([["seconds", "median (spread)"], ...Object.entries(seconds).map(([name, times]) => [name, spread(times)])]),
    table([
      ["figure", "value", "at most", ""],
      ...Object.entries(SIZE_TARGETS).flatMap(([key, most]) =>
        sizes.map(([workers, size]) => judge(`${key}, ${workers} workers`, size[key], most(Number(workers)))),
      ),
      ...Object.entries(TARGETS).map(([key, most]) => judge(key, results[key], most)),
    ]),
    ...(Object.keys(results.against).length > 0 ? [compare(results)] : []),
  ].join("\n\n");
}
