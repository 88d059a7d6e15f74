import assert from "node:assert/strict";
import { test } from "node:test";
import { awaitReadyAfterRestart, awaitUsable } from "../../../lib/cluster/nodes/readiness";
import { DiagnosticError } from "../../../lib/diagnostics/diagnostic";
import { nodeOf } from "../../distributions/nodes";

/** Whether a restarted node counts as back while its Node object is still the one from before the restart. */
async function isBackWithoutHeartbeat(version, reportedVersion = version) {
  const conditions = [{ type: "Ready", status: "True", lastHeartbeatTime: "2026-01-01T00:00:00Z" }];
  const object = { status: { conditions, nodeInfo: { kubeletVersion: reportedVersion } } };
  const waitUntil = (_name, _seconds, done) => Promise.reject(done(object));
  const api = { traits: { hasNetwork: true }, watch: { waitUntil } };
  return awaitReadyAfterRestart({ progress() {} }, api, nodeOf({ version }), object).catch((isBack) => isBack);
}

test("a restarted node is back only once its kubelet has reported again", async () => {
  assert.equal(await isBackWithoutHeartbeat("v1.32.3+k3s1"), false);
  assert.equal(await isBackWithoutHeartbeat("v1.32.10+rke2r1"), false);
});

test("a kubelet that sends no heartbeat after a restart is not waited for, unless its version changes", async () => {
  assert.equal(await isBackWithoutHeartbeat("v1.32.2+k3s1"), true);
  assert.equal(await isBackWithoutHeartbeat("v1.32.0+rke2r1"), true);
  assert.equal(await isBackWithoutHeartbeat("v1.32.2+k3s1", "v1.31.5+k3s1"), false);
});

/** Waits for a Ready node whose taints go through these states. Gives how many states that took. */
async function countStatesUntilUsable(...states) {
  const node = nodeOf({});
  const status = { conditions: [{ type: "Ready", status: "True" }], nodeInfo: { kubeletVersion: node.version } };
  const objects = states.map((taints) => ({ metadata: { annotations: {} }, spec: { taints }, status }));
  let now = 0;
  const waitUntil = (_name, _seconds, done) => {
    while (!done(objects[now]) && now < objects.length - 1) now++;
    return Promise.resolve(objects[now]);
  };
  const hosts = { redactor: { add() {}, redact: String }, connect: () => Promise.reject(new DiagnosticError()) };
  await awaitUsable(
    { progress() {}, hosts },
    { traits: { hasNetwork: true }, watch: { waitUntil } },
    [node],
    undefined,
  );
  return now + 1;
}

for (const key of ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"])
  test(`a Ready node is usable only once pods can be scheduled past ${key}`, async () => {
    const [noSchedule, noExecute] = ["NoSchedule", "NoExecute"].map((effect) => ({ key, effect }));
    const own = { key: "team", effect: "NoSchedule" };
    assert.equal(await countStatesUntilUsable([noSchedule, noExecute, own], [noExecute, own], []), 2);
    await assert.rejects(countStatesUntilUsable([noSchedule]), new RegExp(`controller manager .* ${key}`));
  });
