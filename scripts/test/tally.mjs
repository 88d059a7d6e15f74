import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Counts tests over several runs of `node --test`. */
export class Tally {
  passed = 0;
  failed = 0;
  skipped = 0;

  /** `start` gets the reporter flags for node, and returns its exit status. */
  async count(start) {
    const folder = mkdtempSync(join(tmpdir(), "kubewright-tally-"));
    const file = join(folder, "outcomes");
    try {
      const status = await start([
        "--test-reporter=spec",
        "--test-reporter-destination=stdout",
        `--test-reporter=${new URL("tally-reporter.mjs", import.meta.url)}`,
        `--test-reporter-destination=${file}`,
      ]);
      const outcomes = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
      // A crash or a failing hook ends a run badly without failing any one test.
      if (status !== 0 && !outcomes.includes("failed")) outcomes.push("failed");
      for (const outcome of outcomes) this[outcome]++;
    } finally {
      rmSync(folder, { recursive: true });
    }
  }

  toString() {
    return `${this.passed} passed, ${this.failed} failed, ${this.skipped} skipped`;
  }
}
