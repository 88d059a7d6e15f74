import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const generator = import("../../scripts/reference/page.mjs");

test("docs/reference/arguments.md is what `npm run reference` writes", async () => {
  const { PAGE, readInterfaces, renderPage } = await generator;
  assert.equal(readFileSync(PAGE, "utf8"), renderPage(readInterfaces()));
});

test("each optional argument states its default", async () => {
  const interfaces = (await generator).readInterfaces();
  const fields = interfaces.flatMap(({ name, fields }) => fields.map((field) => ({ ...field, of: name })));
  assert.ok(fields.length > 100);
  assert.deepEqual(
    fields.filter((field) => field.optional && !field.default).map(({ of, name }) => `${of}.${name}`),
    [],
  );
});
