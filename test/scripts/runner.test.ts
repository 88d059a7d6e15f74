// The rules of `npm test`, tried on small test files that Node.js really runs.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

const folder = mkdtempSync(join(tmpdir(), "runner-"));
after(() => rmSync(folder, { recursive: true }));

const BODIES = {
  sound: `test("holds", () => {});`,
  flaky: `test("holds", () => {}); test("wobbles", () => assert.ok(again, "too soon"));`,
  crashing: `if (!again) process.exit(3); test("holds", () => {});`,
  broken: `test("holds", () => {}); test("breaks", () => assert.fail("Updating\\nDiagnostics:\\n\\n  no quorum"));`,
  skipping: `test("waits", { skip: true }, () => {});`,
  evasive: `test("hides", { skip: again }, () => assert.fail());`,
};

/** Gives the closing lines and the status, and each start of a file with the number of others that were running. */
async function runFiles(titles: (keyof typeof BODIES)[], ci: boolean) {
  const { runJobs } = await import("../../scripts/test/queue.mjs");
  const { collectResults, Tally } = await import("../../scripts/test/tally.mjs");
  const starts: [string, number][] = [];
  let running = 0;
  const jobs = titles.map((title) => ({
    title,
    needs: [],
    run: () =>
      collectResults(async (reporters: string[]) => {
        const again = starts.some(([earlier]) => earlier === title);
        const file = join(folder, `${title}.mjs`);
        const head = `import assert from "node:assert"; import { test } from "node:test"; const again = ${again};`;
        writeFileSync(file, `${head}\n${BODIES[title]}`);
        starts.push([title, running++]);
        const child = spawn(process.execPath, [...reporters, file], { env: {}, stdio: "ignore", timeout: 60_000 });
        const [status] = await once(child, "close");
        running--;
        return status;
      }),
  }));
  const tally = new Tally();
  await runJobs(jobs, tally, { lanes: 3, retry: ci });
  const { summary, status } = tally.conclude({ ci });
  return { lines: summary.split("\n"), status, reruns: starts.slice(titles.length) };
}

test("in CI a file that fails or crashes runs once more alone, and only that run counts", async () => {
  assert.deepEqual(await runFiles(["flaky", "sound", "crashing"], true), {
    lines: ["flaky: flaky: wobbles", "    too soon", "flaky: crashing: exit status 3", "4 passed, 0 failed, 0 skipped"],
    status: 0,
    reruns: [
      ["flaky", 0],
      ["crashing", 0],
    ],
  });
});

test("a file that fails twice fails the run, and no other file gets a second try", async () => {
  const { lines, status, reruns } = await runFiles(["broken", "flaky"], true);
  assert.deepEqual(lines.sort(), [
    "      no quorum",
    "    Diagnostics:",
    "    too soon",
    "2 passed, 2 failed, 0 skipped",
    "failed: broken: breaks",
    "failed: flaky: wobbles",
  ]);
  assert.deepEqual([status, reruns], [1, [["broken", 0]]]);
});

test("outside CI a failure is final", async () => {
  assert.deepEqual(await runFiles(["flaky"], false), {
    lines: ["failed: flaky: wobbles", "    too soon", "1 passed, 1 failed, 0 skipped"],
    status: 1,
    reruns: [],
  });
});

test("a skipped test fails the run only in CI, and in a second try too", async () => {
  assert.equal((await runFiles(["skipping"], false)).status, 0);
  assert.equal((await runFiles(["skipping"], true)).status, 1);
  assert.equal((await runFiles(["evasive"], true)).status, 1);
});

test("--all is the usual files and the extended ones, each once, and has every end-to-end file", async () => {
  const { chooseFiles } = await import("../../scripts/test/files.mjs");
  const { files, left } = chooseFiles([]);
  const all = chooseFiles(["--all", "--extended"]).files;
  assert.deepEqual(all.toSorted(), [...files, ...left].sort());
  assert.deepEqual(chooseFiles(["--extended"]).files.sort(), left);
  for (const name of readdirSync(join(__dirname, "../e2e")).filter((name) => name.endsWith(".test.mjs")))
    assert.ok(all.includes(`test/e2e/${name}`), name);
});
