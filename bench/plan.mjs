import { join } from "node:path";
import { parseArgs } from "node:util";
import { cache } from "../test/lab/paths.mjs";

export const resultFile = join(cache, "bench.json");

export const SERVERS = 3;
export const ROUND_TRIP_MS = 50;
/** Up to this size the workers are hosts with systemd. Beyond it they are light hosts. */
export const MOST_FULL_WORKERS = 5;
const MOST_WORKERS = 239;

/** What can be left out. Each round has the engine's floor and our first preview, first `up` and destroy. */
const PARTS = ["import", "previews", "parallel", "serial", "noop", "add", "refresh", "upgrade", "bastion"];

/** Each size with its rounds. A round builds a cluster and takes it down again. */
const FULL = [
  { workers: 5, rounds: 3 },
  { workers: 20, rounds: 3 },
  { workers: 200, rounds: 1 },
];

const usage = `usage: npm run bench -- [--json] [--quick] [--workers N,N] [--rounds N] [--skip PART,PART] [--profile FOLDER]
parts: ${PARTS.join(", ")}`;

function whole(flag, text, most) {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= most) return Number(text);
  throw new Error(`${flag} takes whole numbers from 1 to ${most}, not "${text}"`);
}

export function readPlan(args) {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }];
  const options = { json: flag, quick: flag, workers: text, rounds: text, skip: text, profile: text };
  try {
    const { values } = parseArgs({ args, options });
    const skip = values.skip?.split(",") ?? [];
    const unknown = skip.find((part) => !PARTS.includes(part));
    if (unknown !== undefined) throw new Error(`--skip knows no part "${unknown}"`);
    const chosen = values.workers?.split(",").map((size) => ({ workers: whole("--workers", size, MOST_WORKERS) }));
    const rounds = values.rounds === undefined ? undefined : whole("--rounds", values.rounds, 99);
    const sizes = chosen ?? (values.quick ? FULL.slice(0, 1) : FULL);
    return {
      json: values.json,
      profile: values.profile,
      parts: PARTS.filter((part) => !skip.includes(part)),
      sizes: sizes.map((size) => ({ ...size, rounds: rounds ?? size.rounds ?? 1 })),
    };
  } catch (error) {
    throw new Error(`${error.message}\n${usage}`);
  }
}
