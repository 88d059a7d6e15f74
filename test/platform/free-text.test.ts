import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import fc from "fast-check";
import { parse } from "yaml";
import { readAddon } from "../../lib/cluster/addons";
import { hookInput } from "../../lib/components/hooks";
import { outboundScript } from "../../lib/host/outbound";
import { sh } from "../../lib/host/shell";
import { environmentText } from "../../lib/platform/proxy";
import { awkwardText, shells } from "../host/awkward";
import { distributions, servers } from "./gate";

const runs = { seed: 20267, numRuns: 25 };
const filled = awkwardText.map((text) => `a${text}z`);
const yaml = (text) => parse(text, { version: "1.1" });
const output = (shell, input) => spawnSync(shell, ["-s"], { input, encoding: "utf8", timeout: 20_000 }).stdout;

for (const name of distributions) {
  test(`${name}: any text in any free-text option comes back out of its YAML`, async () => {
    const property = fc.asyncProperty(filled, async (text) => {
      const oidc = { clientId: text, usernameClaim: text, usernamePrefix: text, groupsClaim: text, groupsPrefix: text };
      const path = `/var/log/${text.replace(/[\p{Cc}/]/gu, "")}`;
      const endpoint = `mysql://u:${text}@tcp(192.168.1.5:3306)/db`;
      const chart = { values: { [text]: text } };
      const { config, file, values } = await servers(name, {
        apiServer: {
          oidc: { issuerUrl: "https://id.example.com", ...oidc, requiredClaims: { team: text } },
          audit: { path, policy: { rules: [{ level: "None", users: [text] }] } },
          extraArgs: { a: text },
        },
        kubelet: { extraArgs: { a: text } },
        datastore: { endpoint },
        registries: {
          "a.io": { mirrors: ["https://b.io"], rewrites: { [text]: text }, username: text, password: text },
        },
        files: [{ path: `${path}.conf`, content: text }],
        network: { cni: "cilium", chart },
        ingress: { controller: "traefik", chart },
      });
      const flags = ["client-id", "username-claim", "username-prefix", "groups-claim", "groups-prefix"];
      for (const flag of [...flags.map((one) => `oidc-${one}`), "oidc-required-claim=team", "a"])
        assert.ok(config["kube-apiserver-arg"].includes(`${flag}=${text}`), flag);
      assert.ok(config["kube-apiserver-arg"].includes(`audit-log-path=${path}`));
      assert.deepEqual([config["kubelet-arg"], config["datastore-endpoint"]], [[`a=${text}`], endpoint]);
      assert.deepEqual(yaml(file(`/etc/rancher/${name}/kubewright/audit-policy.yaml`)).rules[0].users, [text]);
      assert.deepEqual(yaml(file(config["private-registry"])), {
        mirrors: { "a.io": { endpoint: ["https://b.io"], rewrite: { [text]: text } } },
        configs: { "a.io": { auth: { username: text, password: text } } },
      });
      assert.equal(file(`${path}.conf`), text);
      for (const release of ["cilium", "traefik"])
        assert.equal(values(name === "k3s" ? release : `rke2-${release}`)[text], text);
    });
    await fc.assert(property, runs);
  });
}

test("any text in a chart's values and login reaches the Helm controller", async () => {
  const property = fc.asyncProperty(filled, async (text) => {
    const chart = { name: "c", repo: "https://a.io", version: text, values: { text }, username: text, password: text };
    const [secret, { spec }] = (await readAddon("a", { chart })).objects;
    const login = Object.values(secret.data).map((value) => Buffer.from(value, "base64").toString());
    assert.deepEqual([...login, spec.version, yaml(spec.valuesContent).text], [text, text, text, text]);
  });
  await fc.assert(property, runs);
});

// systemd reads a double-quoted value as a POSIX shell does, and expands nothing, so a shell is the stricter reader.
for (const shell of shells) {
  test(`any text in a proxy's URL, or in a hook, comes back out of ${shell}`, () => {
    const property = fc.property(filled, (text) => {
      const proxy = { HTTP_PROXY: text };
      assert.equal(output(shell, `${environmentText(proxy)}printf %s "$HTTP_PROXY"`), text);
      assert.equal(output(shell, `${outboundScript({ proxy }).source}\nprintenv http_proxy`), `${text}\n`);
      assert.equal(output(shell, hookInput(sh`cat; printf %s ${text}`.source)), text);
    });
    fc.assert(property, { ...runs, numRuns: 15 });
  });
}

test("a hook stops at its first error", () => {
  const { status, stdout } = spawnSync("sh", ["-s"], { input: hookInput("false\necho on"), encoding: "utf8" });
  assert.deepEqual([status, stdout], [1, ""]);
});
