// The end-to-end tests pass only what is right through these parts. Here they meet what is wrong.
import assert from "node:assert/strict";
import { createHash, X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Company } from "../company.mjs";
import { caHash } from "./ca-hash.mjs";
import { commandLine } from "./children.mjs";
import { requireSameFamilies } from "./families.mjs";
import { readRegistries } from "./registries.mjs";
import { unmountedFile } from "./rke2/mounts.mjs";

const company = new Company();
after(() => company.close());
const sha256 = (data) => createHash("sha256").update(data).digest("hex");

function file(name, text) {
  writeFileSync(join(company.folder, name), text);
  return join(company.folder, name);
}

test("a token's hash is of a chain's root, and of the bytes of anything else", () => {
  const root = company.authority("root");
  const middle = company.authority("middle", root);
  const { cert } = company.authority("servers", middle);
  assert.equal(caHash(cert + middle.cert + root.cert), sha256(new X509Certificate(root.cert).raw));
  for (const bundle of [root.cert, cert + middle.cert]) assert.equal(caHash(bundle), sha256(bundle));
});

test("an extra argument replaces the distribution's own, unless it asks to be added", () => {
  const given = commandLine({ a: 1, b: 1, c: 1 }, ["a=2", "a=3", "--b+=2", "c-=2", "d"]);
  assert.equal(given.join(" "), "--a=2 --a=3 --b=1 --b=2 --c=2 --c=1 --d=true");
});

test("dual stack needs both families in the Services' ranges and on the node", () => {
  const both = { "cluster-cidr": "10.42.0.0/16,fd00:42::/56", "service-cidr": "10.43.0.0/16,fd00:43::/112" };
  const node = { internal: ["10.0.0.1"] };
  assert.throws(() => requireSameFamilies(both, node), /and node-ip/);
  assert.throws(() => requireSameFamilies({ ...both, "service-cidr": "10.43.0.0/16" }, node), /and service-cidr/);
});

test("registries.yaml is refused for an unknown key, a wrong type and a missing file", () => {
  for (const [text, pattern] of [
    ["mirrors: { a: { endpoints: [] } }", /a\.endpoints is not a known field/],
    ["configs: { a: { auth: { password: no } } }", /password must be a string/],
    ["configs: { a: { tls: { ca_file: /nonexistent } } }", /ca_file must be the path of a PEM file/],
  ]) {
    assert.throws(() => readRegistries({ "private-registry": file("registries.yaml", text) }), pattern);
  }
});

test("RKE2's static pod lacks a file that only another file names, until it is mounted", () => {
  const inner = file("inner.yaml", "");
  const args = [`--admission-control-config-file=${file("outer.yaml", `plugins:\n- path: ${inner}\n`)}`];
  const missing = (...mounts) =>
    unmountedFile({ config: { "kube-apiserver-extra-mount": mounts }, folder: "/server" }, "kube-apiserver", args);
  assert.equal(missing(), inner);
  assert.equal(missing(`${company.folder}:${company.folder}:ro`), undefined);
});
