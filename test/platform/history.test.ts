// What the gate makes of the options on a cluster that has a past.
import assert from "node:assert/strict";
import { test } from "node:test";
import { distributions, later, servers, VERSIONS } from "./gate";

for (const name of distributions) {
  test(`${name}: a restore may go back to an older version, and nothing else may`, async () => {
    const before = await servers(name);
    const version = VERSIONS[name].replace("34.3", "33.6");
    assert.deepEqual((await later(before, { version })).errors, ["release/skew machines[0]"]);
    assert.deepEqual((await later(before, { version, restore: { snapshot: "old" } }, { snapshot: "old" })).errors, []);
  });
}
