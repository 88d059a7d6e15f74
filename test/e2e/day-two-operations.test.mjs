// A cluster that upstream's script installed is adopted, and then goes through the day-two operations.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { join } from "node:path";
import { after, test } from "node:test";
import { parse } from "yaml";
import { installByScript } from "../lab/by-hand.mjs";
import { connectLab } from "../lab/index.mjs";
import { getDistribution } from "./distribution.mjs";
import { disk, eventually, invocation, listTaintKeys, machines, names, on } from "./hosts.mjs";
import { listErrors, failed, findings, onlyError, Project, repository, run, succeeded } from "./project.mjs";

const lab = await connectLab();
const distribution = getDistribution(lab, "k3s");
const { name: program, version, units, dataDir, configDir } = distribution;
const [first, second, worker, external] = await lab.addHosts(4);
const [servers, all] = [
  [first, second],
  [first, second, worker],
];
const [project, other] = await Promise.all([Project.create(), Project.create()]);
const s3 = await lab.s3();
await s3.makeBucket("backups");
const bucket = {
  bucket: "backups",
  endpoint: s3.endpoint,
  region: s3.region,
  caCert: s3.caCert,
  accessKey: s3.accessKey,
  secretKey: s3.secretKey,
};
const config = { "secrets-encryption": true, "service-node-port-range": "30000-30100" };
const common = {
  distribution: program,
  mirror: distribution.mirror,
  ssh: { user: "pi" },
  timeouts: { connect: 3, ready: 180, drain: 3 },
};
const settings = {
  ...common,
  adopt: true,
  config,
  machines: machines(servers),
  preflight: { waive: ["cluster/even-servers"] },
};
const declare = (once = {}, pool = {}) =>
  project.declare({ ...settings, ...once }, { general: { machines: machines(worker), ...pool } });
const findText = (result, code) =>
  findings(result)
    .flatMap((found) => (found.code === code ? [found.text] : []))
    .join("");
const daysLeft = (pem) => (Date.parse(new X509Certificate(pem).validTo) - Date.now()) / 86_400_000;
const adminCertificate = async () =>
  Buffer.from(parse((await project.outputs()).kubeconfig).users[0].user["client-certificate-data"], "base64");
const status = (...args) => run(["node", join(repository, "dist/cli/main.js"), "status", "--timeout=60", ...args]);
let kubectl;
let snapshot;

after(async () => {
  for (const one of [project, other]) one.remove();
  await lab.removeHosts();
});

test("an adoption that would drop a setting or miss a server fails at preview", async () => {
  const url = `https://${first.address}:${distribution.joinPort}`;
  const install = (host, role, more) => installByScript(host, { distribution: program, role, ...more });
  // The tests below need certificates that expire soon.
  for (const host of servers)
    await on(host, `echo CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS=30 >/etc/default/${units.server}`);
  const asFlags = { args: ["--cluster-init", "--secrets-encryption", "--service-node-port-range", "30000-30100"] };
  await install(first, "server", program === "k3s" ? asFlags : { config });
  const token = await on(first, `cat ${dataDir}/server/token`);
  await install(second, "server", { config: { ...config, server: url, token } });
  await install(worker, "agent", {
    env: { [`${program.toUpperCase()}_URL`]: url, [`${program.toUpperCase()}_TOKEN`]: token },
  });
  await on(first, `${distribution.kubectl} create secret generic kept --from-literal=text=before`);

  const before = await disk(worker);
  const result = await declare({ config: { "secrets-encryption": true }, machines: machines(first) }).preview();
  assert.deepEqual(
    listErrors(failed(result)).map(({ code }) => code),
    ["cluster/not-adoptable", "cluster/not-adoptable"],
  );
  assert.match(result.output, /"service-node-port-range": "30000-30100"/);
  assert.match(result.output, new RegExp(`also has the server ${second.name}`));
  assert.ok(!result.output.includes(token.split(":").at(-1)));
  assert.equal((await disk(worker)).includes("/var/lib/kubewright"), before.includes("/var/lib/kubewright"));
});

test("the cluster is adopted with its Nodes, members, token and version", async () => {
  const uids = () => on(first, `${distribution.kubectl} get nodes -o jsonpath='{.items[*].metadata.uid}'`);
  const before = [await uids(), await first.etcdMembers()];
  const token = await on(first, `cat ${dataDir}/server/token`);
  const result = succeeded(await declare().up());
  assert.deepEqual([await uids(), await first.etcdMembers()], before);
  const outputs = await project.outputs();
  assert.deepEqual([outputs.token, outputs.version], [token.split(":").at(-1), version]);
  assert.match(findText(result, "kubeconfig/expiring"), /certificate ends on/);
  kubectl = await project.kubectl();
});

test("status shows nodes, versions, members, taints and certificate expiry, as a table and as JSON", async () => {
  await kubectl("taint", "node", worker.name, "theirs=yes:PreferNoSchedule");
  const targets = [first, worker].map(({ name }) => `pi@${name}`);
  const { nodes, etcdMembers, diagnostics } = JSON.parse(succeeded(await status("--json", ...targets)).stdout);
  assert.deepEqual(
    etcdMembers.map(({ name }) => name),
    await first.etcdMembers(),
  );
  const { certificatesExpire, ...rest } = nodes.find(({ name }) => name === worker.name);
  assert.deepEqual(rest, {
    name: worker.name,
    role: "agent",
    state: "Ready",
    ready: true,
    cordoned: false,
    version,
    taints: ["theirs=yes:PreferNoSchedule"],
    needsReboot: false,
    findings: ["host/drifted"],
  });
  assert.equal(Math.round((Date.parse(certificatesExpire) - Date.now()) / 86_400_000), 30);
  assert.deepEqual(
    diagnostics.map(({ code }) => code),
    ["host/drifted", "host/drifted"],
  );
  assert.match(
    succeeded(await status(targets[0])).stdout,
    new RegExp(`^${second.name} +server +Ready +v\\S+ +${second.name}-[0-9a-f]{8} `, "m"),
  );
});

test("an up with no edit renews the kubeconfig before it expires", async () => {
  for (const host of servers) await on(host, `rm /etc/default/${units.server}`);
  assert.ok(daysLeft(await adminCertificate()) < 31);
  succeeded(await project.up());
  assert.ok(daysLeft(await adminCertificate()) > 360);
});

test("a refresh names each kind of drift, keeps an unreachable host in state, and the next up repairs it", async () => {
  await second.run(`echo 'debug: true' >>${configDir}/config.yaml`);
  const older = distribution.versions[1];
  const download = `curl -fsS ${distribution.mirror}/${encodeURIComponent(older)}/${distribution.download}`;
  await on(
    first,
    `${download} ${program === "k3s" ? "" : "| tar -xzO bin/rke2"} >/run/old; install /run/old ${distribution.binary}`,
  );
  const found = findText(succeeded(await project.refresh()), "host/drifted");
  assert.ok(found.includes(`Server ${first.name}: its binary is ${older}`), found);
  assert.ok(found.includes(`Server ${second.name}: its binary, config or unit was changed`), found);
  assert.ok(found.includes(`Worker ${worker.name}: its certificates end on`), found);

  await kubectl("delete", "node", worker.name);
  assert.match(findText(succeeded(await project.refresh()), "host/drifted"), /its Node was deleted/);
  await on(worker, "systemctl stop ssh");
  assert.match(findText(succeeded(await project.refresh()), "ssh/unreachable"), new RegExp(worker.name));
  await on(worker, "systemctl start ssh");

  // The repair restarts the servers anyway, so it also adds the backup schedule that the tests below need.
  settings.backup = { schedule: "@every 5s", retention: 2, s3: bucket };
  succeeded(await declare().up());
  assert.deepEqual((await kubectl.ready()).sort(), names(all).sort());
  assert.ok((await on(first, `${distribution.binary} --version`)).includes(version));
  assert.ok(daysLeft(await on(worker, `cat ${dataDir}/agent/client-kubelet.crt`)) > 360);
});

test("scheduled snapshots reach the bucket, and a bucket that would not take them fails at preview", async () => {
  await eventually("a scheduled snapshot", async () =>
    (await s3.list("backups")).some((key) => key.startsWith("etcd-snapshot-")),
  );
  const faults = {
    secret: [{ secretKey: "not-the-secret" }, /SignatureDoesNotMatch[^]*`secretKey`/],
    key: [{ accessKey: "nobody" }, /InvalidAccessKeyId/],
    bucket: [{ bucket: "missing" }, /NoSuchBucket/],
    ca: [{ caCert: undefined }, /could not be verified/],
  };
  // All four clusters list the same machine.
  const preflight = { waive: ["host/duplicate"] };
  other.write(
    ({ ControlPlane }, clusters) => void Object.entries(clusters).map(([name, args]) => new ControlPlane(name, args)),
    Object.fromEntries(
      Object.entries(faults).map(([name, [fault]]) => [
        name,
        { ...common, version, preflight, machines: machines(external), backup: { s3: { ...bucket, ...fault } } },
      ]),
    ),
  );
  const result = await other.preview();
  const errors = listErrors(failed(result));
  assert.equal(errors.length, Object.keys(faults).length, result.output);
  for (const [name, [, pattern]] of Object.entries(faults))
    assert.match(
      errors.find(({ code, place }) => code === "backup/bucket" && place.includes(`"${name}"`)).text,
      pattern,
    );
  assert.ok(!result.output.includes(s3.secretKey) && !(await s3.list("backups")).some((key) => key.includes("check")));
});

test("certificates, the token and the encryption key are rotated in one up, and only once", async () => {
  const digestKubeletKey = (host) => on(host, `sha256sum <${dataDir}/agent/client-kubelet.key`);
  const secrets = async () => [
    (await project.outputs()).token,
    await on(second, `cat ${dataDir}/server/agent-token`),
    await on(second, `cat ${dataDir}/server/cred/encryption-config.json`),
    ...(await Promise.all(all.map(digestKubeletKey))),
  ];
  const before = await secrets();
  // Upstream takes a node with this folder for a server. RKE2's SELinux package makes it on every machine.
  await on(worker, `mkdir -p ${dataDir}/server`);
  settings.backup = { s3: bucket };
  settings.rotate = { certificates: "2026-12", token: 1, encryptionKey: "2026-12" };
  const result = succeeded(await declare().up());
  for (const [index, secret] of (await secrets()).entries()) assert.notEqual(secret, before[index]);
  await on(worker, `rmdir ${dataDir}/server`);
  assert.deepEqual((await project.outputs()).formerTokens, [before[0]]);
  [, snapshot] = /snapshot: "(.*)"/.exec(findText(result, "backup/saved"));

  // If the datastore lacks the new passwords, upstream fails only at the second restart after the rotation.
  for (const host of servers) {
    await on(host, `timeout 55 systemctl restart ${units.server}`);
    assert.equal(
      await on(host, `${distribution.kubectl} get secret kept -o jsonpath={.data.text} | base64 -d`),
      "before",
    );
  }
  delete settings.rotate;
  assert.deepEqual(await declare().plan(), []);
  for (const secret of [before[0], (await project.outputs()).token, s3.secretKey])
    assert.ok(!(project.transcript + (await project.state())).includes(secret));
});

test("a pool in another stack joins by URL and token, and is drained when it leaves", async () => {
  const { join: info, formerTokens } = await project.outputs();
  const declareExternalPools = (pools) =>
    other.write(
      ({ WorkerPool }, pools) => void Object.entries(pools).map(([name, args]) => new WorkerPool(name, args)),
      pools,
    );
  const pool = {
    join: info,
    ssh: common.ssh,
    timeouts: common.timeouts,
    machines: machines(external),
    labels: { team: "a" },
    taints: ["team=a:PreferNoSchedule"],
  };
  const refused = listErrors(
    failed(
      await declareExternalPools({
        password: { ...pool, join: { ...info, token: info.token.replace(/[^:]*$/, formerTokens[0]) } },
        ca: { ...pool, join: { ...info, token: info.token.replace(/^K10..../, "K100000") } },
        role: { ...pool, labels: { "node-role.kubernetes.io/worker": "true" } },
      }).preview(),
    ),
  )
    .map(({ text }) => text)
    .join("");
  for (const pattern of [/refuses the token/, /another CA than the token names/, /may not set node-role/])
    assert.match(refused, pattern);

  succeeded(await declareExternalPools({ team: pool }).up());
  kubectl = await project.kubectl();
  const { metadata, spec } = (await kubectl.nodes())[external.name];
  assert.deepEqual([metadata.labels.team, listTaintKeys(spec)], ["a", ["team"]]);
  assert.ok((await kubectl.ready()).includes(external.name));

  await kubectl("run", "external", "--image=pause", `--overrides={"spec":{"nodeName":"${external.name}"}}`);
  assert.match(
    findText(succeeded(await other.destroy()), "node/not-deleted"),
    new RegExp(`kubectl delete node ${external.name}`),
  );
  assert.equal(await kubectl("get", "pods", "-o", "name"), "");
  assert.equal(await on(external, `ls ${distribution.binary} 2>/dev/null || true`), "");
});

test("a restore is refused at preview for a missing snapshot or another token, and then runs once on the same machines", async () => {
  assert.match(
    onlyError(await declare({ restore: { snapshot: "no-such" } }).preview(), "restore/no-snapshot"),
    /or in the bucket/,
  );
  settings.restore = { snapshot };
  assert.match(onlyError(await declare().preview(), "restore/wrong-token"), /formerTokens\[0\]/);

  await kubectl("delete", "secret", "kept");
  settings.token = (await project.outputs()).formerTokens[0];
  succeeded(await declare().up());
  kubectl = await project.kubectl();
  assert.equal(await kubectl("get", "secret", "kept", "-o", "jsonpath={.data.text}"), btoa("before"));
  assert.deepEqual((await kubectl.ready()).sort(), names(all).sort());
  assert.equal((await second.etcdMembers()).length, 2);

  await kubectl("create", "cm", "afterwards");
  const started = await Promise.all(all.map(invocation));
  succeeded(await declare({ labels: { edited: "yes" } }).up());
  await kubectl("get", "cm", "afterwards");
  assert.deepEqual(await Promise.all(all.map(invocation)), started);
});
