import assert from "node:assert/strict";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { guardSecrets } from "../../lib/components/secret-marks";

/** Gives the refusal, if there is one. It runs the guard's own callback, so that no Output is left failed. */
async function findRefused(t, name, value) {
  let said = "";
  t.mock.method(console, "error", (text) => (said += text));
  t.mock.method(console, "log", () => undefined);
  const secret = pulumi.secret(value);
  const apply = secret.apply.bind(secret);
  let guarding;
  secret.apply = (guard) => ((guarding = guard(value)), apply(() => value));
  guardSecrets(undefined, "ControlPlane", { [name]: secret });
  return guarding.then(
    () => undefined,
    () => said,
  );
}

test("a flag that the distribution masks in the Node's annotation takes a secret", async (t) => {
  assert.equal(await findRefused(t, "config", { "etcd-s3-secret-key": "a", debug: undefined }), undefined);
  assert.equal(await findRefused(t, "config", { "vpn-auth": "name=tailscale,joinKey=a" }), undefined);
});

test("a secret object cannot carry any other flag beside a confidential field", async (t) => {
  const config = { "etcd-s3-secret-key": "a", "kube-apiserver-arg": ["b"] };
  assert.match((await findRefused(t, "config", config)) ?? "", /kube-apiserver-arg/);
  assert.match((await findRefused(t, "machines", [{ host: "pi", config }])) ?? "", /kube-apiserver-arg/);
  const apiServer = { oidc: { caCert: "a" }, extraArgs: { key: "b" } };
  assert.match((await findRefused(t, "apiServer", apiServer)) ?? "", /extraArgs/);
  assert.equal(await findRefused(t, "machines", [{ host: "pi", password: "a", config: {} }]), undefined);
});
