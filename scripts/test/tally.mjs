import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Gives `{ outcome, name, cause }` for each test of a run. `start` gets the reporter flags for node, and returns its status. */
export async function collectResults(start) {
  const folder = mkdtempSync(join(tmpdir(), "kubewright-tally-"));
  const file = join(folder, "results");
  try {
    const status = await start([
      "--test-reporter=spec",
      "--test-reporter-destination=stdout",
      `--test-reporter=${new URL("tally-reporter.mjs", import.meta.url)}`,
      `--test-reporter-destination=${file}`,
    ]);
    // A run that is killed may leave half a line.
    const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
    const results = lines.map((line) => JSON.parse(line));
    // A crash or a failing hook ends a run badly without failing any one test.
    if (status !== 0 && !results.some(isFailure)) results.push({ outcome: "failed", name: `exit status ${status}` });
    return results;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const isFailure = ({ outcome }) => outcome === "failed";

const MOST_CAUSE_LINES = 12;

/** Often only the end of a long log is kept. A cause that is Pulumi's output tells the most in its diagnostics. */
const quoteCause = (cause = "") =>
  cause
    .slice(Math.max(cause.lastIndexOf("\nDiagnostics:"), 0))
    .split("\n")
    .filter((line) => line.trim() !== "")
    .slice(0, MOST_CAUSE_LINES)
    .map((line) => `    ${line.slice(0, 200)}`);

/** The results of several jobs, by title. Where a job ran twice, only its second run counts. */
export class Tally {
  #results = new Map();
  #flaky = new Map();

  record(title, results) {
    if (this.hasFailed(title) && !results.some(isFailure)) this.#flaky.set(title, this.#results.get(title));
    this.#results.set(title, results);
  }

  hasFailed(title) {
    return this.#results.get(title)?.some(isFailure) ?? false;
  }

  count(wanted) {
    return [...this.#results.values()].flat().filter(({ outcome }) => outcome === wanted).length;
  }

  /** The run's closing lines and its exit status. */
  conclude({ ci }) {
    const listFailures = (word, jobs) =>
      [...jobs].flatMap(([title, results]) =>
        results.filter(isFailure).flatMap(({ name, cause }) => [`${word}: ${title}: ${name}`, ...quoteCause(cause)]),
      );
    const [passed, failed, skipped] = ["passed", "failed", "skipped"].map((outcome) => this.count(outcome));
    const skipFails = ci && skipped > 0;
    const lines = [
      ...listFailures("flaky", this.#flaky),
      ...listFailures("failed", this.#results),
      ...(skipFails ? ["With CI=true, a skipped test fails the run."] : []),
      `${passed} passed, ${failed} failed, ${skipped} skipped`,
    ];
    return { summary: lines.join("\n"), status: failed > 0 || skipFails ? 1 : 0 };
  }
}
