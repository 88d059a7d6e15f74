import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { installByScript } from "../../by-hand.mjs";
import { connectLab } from "../../index.mjs";

const lab = await connectLab();
after(() => lab.removeHosts());
const [server] = await lab.addHosts(1);
const kubectl = "/var/lib/rancher/rke2/bin/kubectl --kubeconfig /etc/rancher/rke2/rke2.yaml";
const errorsOf = async (script) => (await server.run(script)).stderr;

before(() => installByScript(server, { distribution: "rke2", config: { token: "first" } }));

test("RKE2 refuses the CIS profile on a stock kernel, and an external address beside a cloud provider", async () => {
  assert.match(await errorsOf("rke2 agent --profile cis"), /fatal .*kernel.panic=0 - expected 10/);
  assert.match(await errorsOf("rke2 server --profile etcd"), /fatal .*unknown user etcd/);
  assert.match(
    await errorsOf(`rke2 agent --cloud-provider-name external --node-external-ip ${server.address}`),
    /fatal .*can't set node-external-ip/,
  );
});

test("a Secret is not in a snapshot as plain text, where a ConfigMap is", async () => {
  const { stdout } = await server.run(`
    ${kubectl} create secret generic hidden --from-literal key=value-of-secret >&2 &&
    ${kubectl} create configmap shown --from-literal key=value-of-map >&2 &&
    rke2 etcd-snapshot save && grep -aoh 'value-of-\\(secret\\|map\\)' /var/lib/rancher/rke2/server/db/snapshots/* | sort -u`);
  assert.equal(stdout, "value-of-map\n");
});

test("a running server does not know its rotated token, and does not start with the old one", async () => {
  assert.match((await server.run("rke2 token rotate --new-token second")).stdout, /Token rotated/);
  assert.match(await errorsOf("rke2 etcd-snapshot ls"), /fatal .*not authorized/);
  // etcd writes its file every 100 ms, and the stand-in reads the record from there.
  assert.match(
    await errorsOf("sleep 0.3; systemctl stop rke2-server; timeout 20 rke2 server"),
    /fatal .*different token/,
  );
});

test("the API server outlives the service, until the kill-all script", async () => {
  assert.equal((await server.run(`systemctl stop rke2-server; ${kubectl} get --raw /livez/ping`)).stdout, "ok");
  assert.match(await errorsOf(`rke2-killall.sh; ${kubectl} get --raw /livez/ping`), /refused|reset by peer/);
});

test("a snapshot is restored only with the token of its time", async () => {
  const restore = (token) =>
    errorsOf(
      `rke2 server --token ${token} --cluster-reset --cluster-reset-restore-path /var/lib/rancher/rke2/server/db/snapshots/*`,
    );
  assert.match(await restore("second"), /fatal .*encrypted with different token/);
  assert.match(await restore("first"), /membership has been reset/);
});
