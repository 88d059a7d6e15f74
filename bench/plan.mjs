import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { cache } from "../test/lab/paths.mjs";

/** Holds the figures so far, and the last output of each kind of command. */
export const resultFolder = join(cache, "bench");
export const resultFile = join(resultFolder, "figures.json");

export const SERVERS = 3;
export const ROUND_TRIP_MS = 50;
/** About the size of k3s's binary, and the speed at which each host gets it. */
export const RELEASE = { megabytes: 70, megabitsASecond: 100 };
/** Beyond this many workers the release is smaller and slower by one factor, since all hosts share one disk. */
export const MOST_WORKERS_WITH_WHOLE_RELEASE = 20;
/** What each start waits, on top of the stand-in's own work. */
export const START_SECONDS = { server: 10, agent: 8 };
/** On the cloud, worker N boots N times this long. */
export const CLOUD = { workers: 6, bootSeconds: 5 };
/** Up to this size the workers are hosts with systemd. Beyond it they are light hosts. */
export const MOST_FULL_WORKERS = 5;
const MOST_WORKERS = 239;

/** The parts that `--skip` takes. The first `up` and the destroy are not among them, since every round needs both. */
const ONCE = ["import", "previews", "state", "cloud"];
const PARTS = ["floors", "wide", "bastion", "preview", "noop", "add", "refresh", "upgrade"];
const SLOW = ["import", "previews", "cloud", "bastion", "wide"];
const without = (parts, ...left) => parts.filter((part) => !left.includes(part));

const SIZES = ["5", "20", "200"];
const ROUNDS = "3";

const usage = `usage: npm run bench -- [--json] [--quick] [--workers N,N] [--rounds N] [--skip PART,PART] [--profile FOLDER] [--against FOLDER,FOLDER]
parts: ${[...ONCE, ...PARTS].join(", ")}`;

function whole(flag, text, most) {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= most) return Number(text);
  throw new Error(`${flag} takes whole numbers from 1 to ${most}, not "${text}"`);
}

export function readPlan(args) {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }];
  const options = { json: flag, quick: flag, workers: text, rounds: text, skip: text, profile: text, against: text };
  try {
    const { values } = parseArgs({ args, options });
    const skip = [...(values.skip?.split(",") ?? []), ...(values.quick ? SLOW : [])];
    const unknown = skip.find((part) => ![...ONCE, ...PARTS].includes(part));
    if (unknown !== undefined) throw new Error(`--skip knows no part "${unknown}"`);
    const sizes = values.workers?.split(",") ?? SIZES.slice(0, values.quick ? 1 : undefined);
    const parts = without(PARTS, ...skip);
    // The bastion part only shows that every host can be reached through it, so one round is enough.
    const later = Array(whole("--rounds", values.rounds ?? (values.quick ? "1" : ROUNDS), 99) - 1).fill(
      without(parts, "bastion"),
    );
    return {
      json: values.json,
      profile: values.profile && resolve(process.env.INIT_CWD ?? ".", values.profile),
      against: values.against?.split(",").map((folder) => resolve(process.env.INIT_CWD ?? ".", folder)) ?? [],
      once: without(ONCE, ...skip),
      sizes: sizes.map((size) => whole("--workers", size, MOST_WORKERS)),
      rounds: [parts, ...later],
    };
  } catch (error) {
    throw new Error(`${error.message}\n${usage}`);
  }
}
