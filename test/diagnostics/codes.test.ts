import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { codes } from "../../lib/diagnostics/codes";

const page = readFileSync(join(__dirname, "../../docs/reference/diagnostics.md"), "utf8");
const sections = page
  .split(/^## /m)
  .slice(1)
  .map((section) => section.split(/\n(.*)/s));

test("docs/reference/diagnostics.md has one section for each code, and no other", () => {
  assert.deepEqual(sections.map(([heading]) => heading).sort(), [...codes].sort());
});

test("no section of docs/reference/diagnostics.md is empty", () => {
  for (const [heading, body] of sections) assert.notEqual(body?.trim() ?? "", "", heading);
});
