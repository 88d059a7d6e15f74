import assert from "node:assert/strict";
import { test } from "node:test";
import { checkRenames, type DeclaredPool, rememberPools } from "../../lib/checks/renames";

const servers = (name: string, more: Partial<DeclaredPool> = {}): DeclaredPool => ({
  resource: `ControlPlane "${name}"`,
  urns: [`ControlPlane::${name}`],
  vms: [`${name}-server-1`],
  here: true,
  protected: true,
  ...more,
});
const vms = ["prod-server-1"];
const codes = (pools: DeclaredPool[], last: Parameters<typeof checkRenames>[1]) =>
  checkRenames(pools, last).map(({ code }) => code);
const afterRun = { remembered: rememberPools([servers("prod")]), isNew: false, vms };

test("a protected control plane may change its generation and count, or move to other machines", () => {
  assert.deepEqual(codes([servers("prod", { vms: ["prod-server-1-g2", "prod-server-2"] })], afterRun), []);
  assert.deepEqual(codes([servers("prod", { vms: [], here: false, protected: false })], afterRun), []);
});

test("a rename is refused in a static preview too, and while the same run turns the protection off", () => {
  assert.deepEqual(codes([servers("main")], { ...afterRun, vms: undefined }), ["cluster/protected"]);
  assert.deepEqual(codes([servers("main", { protected: false })], afterRun), ["cluster/protected"]);
});

test("a rename passes where there was no protection, or no VM was ever made", () => {
  const remembered = rememberPools([servers("prod", { protected: false })]);
  assert.deepEqual(codes([servers("main")], { ...afterRun, remembered }), []);
  assert.deepEqual(codes([servers("main")], { ...afterRun, vms: [] }), []);
});

test("a second cluster on a new cloud in the same project is no rename of the first", () => {
  const first = servers("prod", { here: false, protected: false });
  assert.deepEqual(codes([first, servers("edge")], { isNew: true, vms }), []);
  assert.deepEqual(codes([servers("edge")], { isNew: true, vms }), ["cluster/protected"]);
});
