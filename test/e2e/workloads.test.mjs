// A server and a worker whose pods really run: a chart and its image come from a registry that wants a login.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { stringify } from "yaml";
import { Company } from "../lab/company.mjs";
import { connectLab } from "../lab/index.mjs";
import { localStorage } from "../lab/k3s/workloads/local-storage.mjs";
import { Registry } from "../lab/registry.mjs";
import { webImage } from "../lab/runtime.mjs";
import { KUBEWRIGHT } from "./command/cluster.mjs";
import { getDistribution } from "./distribution.mjs";
import { eventually, machines, names, on } from "./hosts.mjs";
import { findings, onlyError, Project, run, succeeded } from "./project.mjs";

const lab = await connectLab();
const d = getDistribution(lab, "k3s");
const company = new Company();
const [hosts, registry, project] = await Promise.all([
  lab.addHosts(2, { workloads: true }),
  Registry.start(company),
  Project.create(),
]);
const [server, worker] = hosts;
after(() => Promise.all([lab.removeHosts(), registry.close(), company.close(), project.remove()]));

const labels = { app: "web" };
const containers = [{ name: "web", image: "{{ .Values.image }}" }];
const shop = [
  {
    apiVersion: "apps/v1",
    kind: "DaemonSet",
    metadata: { name: "web" },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
  },
  {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "web" },
    spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
  },
];

/** What pods leave on a machine, by kind. */
async function traces(host) {
  const scripts = {
    // A step's watch for a hang-up leaves a `sleep 1`, which a quick destroy does not outlast.
    processes:
      "ps -eo comm=,args= | grep -vx 'sleep *sleep 1' | cut -d' ' -f1 | grep -E 'containerd|kube|coredns|httpd|sleep' || true",
    mounts: "cut -d' ' -f2 /proc/self/mounts | grep -v '^/run/\\(user\\|credentials\\)/' | sort",
    interfaces: "ls /sys/class/net; ip route",
    rules: "{ iptables-nft-save; ip6tables-nft-save; } | grep -E '^(-A |:\\S+ - )' || true",
  };
  const found = Object.entries(scripts).map(async ([kind, script]) => [kind, await on(host, script)]);
  return Object.fromEntries(await Promise.all(found));
}

let kubectl, image, untouched, controlPlane, firstUp;
const get = async (...args) => JSON.parse(await kubectl("get", "-o", "json", ...args));
const inShop = (...args) => kubectl("-n", "shop", ...args);
const declare = (pool) => project.declare(controlPlane, { general: { machines: machines(worker), ...pool } });

before(async () => {
  const { username, password, caCert } = registry;
  image = await registry.pushImage("shop/web:1", webImage());
  const chart = await registry.pushChart("shop", "1.2.3", {
    "web.yaml": shop.map((one) => stringify(one)).join("---\n"),
  });
  const addons = {
    shop: {
      chart: { name: chart, version: "1.2.3", namespace: "shop", values: { image }, username, password, caCert },
    },
    ...(d.name === "rke2" && {
      storage: { objects: localStorage({ path: "/opt/local-path-provisioner", image, helperImage: image }) },
    }),
  };
  controlPlane = {
    ...d.release,
    machines: machines(server),
    deletionProtection: false,
    registries: { [registry.host]: { username, password, caCert } },
    addons,
  };
  for (const host of hosts) await on(host, "iptables -A INPUT -p tcp --dport 23 -j DROP");
  untouched = await Promise.all(hosts.map(traces));
  firstUp = succeeded(await declare().up());
  kubectl = await project.kubectl();
});

test("the real Helm has installed the chart when `up` ends", async () => {
  const { items } = await get("-n", "shop", "secrets", "-l", "owner=helm");
  assert.deepEqual(
    items.map(({ metadata }) => [metadata.name, metadata.labels.status]),
    [["sh.helm.release.v1.shop.v1", "deployed"]],
  );
  assert.equal((await get("-n", "shop", "daemonset/web")).spec.template.spec.containers[0].image, image);
});

test("each node pulls the image with the login from `registries`", async () => {
  await inShop("rollout", "status", "--timeout=90s", "daemonset/web");
  for (const { name, address } of hosts) {
    const own = registry.requests.filter(({ from, path }) => from === address && path === "/v2/shop/web/manifests/1");
    assert.deepEqual([...new Set(own.map(({ status }) => status))], [401, 200], name);
  }
  assert.ok(!project.transcript.includes(registry.password));
});

test("the pods of both nodes answer each other through the Service's name", async () => {
  const { items: pods } = await get("-n", "shop", "pods", "-l", "app=web");
  assert.deepEqual(pods.map(({ spec }) => spec.nodeName).sort(), names(hosts));
  const all = pods.map(({ metadata }) => metadata.name).sort();
  const fetchOften = "for i in $(seq 12); do timeout 2 wget -qO- http://web.shop.svc.cluster.local || break; done";
  for (const pod of all) {
    await eventually(`${pod} to hear from ${all}`, async () => {
      const answers = new Set((await inShop("exec", pod, "--", "sh", "-c", fetchOften)).trim().split("\n"));
      return String([...answers].sort()) === String(all);
    });
  }
});

test("a local-path claim binds, and a pod writes to its folder on the node", async () => {
  const request = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } };
  await inShop("create", "-f", "-", {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: "data" },
    spec: request,
  });
  const spec = {
    nodeSelector: { "kubernetes.io/hostname": worker.name },
    containers: [{ name: "db", image, volumeMounts: [{ name: "data", mountPath: "/www" }] }],
    volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
  };
  await inShop("create", "-f", "-", { apiVersion: "v1", kind: "Pod", metadata: { name: "db" }, spec });
  await inShop("wait", "--for=condition=Ready", "--timeout=90s", "pod/db");
  const claim = await get("-n", "shop", "persistentvolumeclaim/data");
  assert.equal(claim.status.phase, "Bound");
  const { path } = (await get(`persistentvolume/${claim.spec.volumeName}`)).spec.local;
  await eventually("the pod's file", async () => (await worker.run(`cat ${path}/index.html`)).stdout === "db\n", 10);
});

const listProbes = (host) => on(host, "find /var/lib/rancher/*/agent/pod-manifests -name '*probe*'");

test("`up` has run a probe on each node, and has left none", async () => {
  assert.deepEqual(
    findings(firstUp).filter(({ code }) => code === "network/unproven"),
    [],
  );
  const events = await get("-n", "kube-system", "events", "--field-selector=reason=Started");
  const probes = events.items.filter(({ involvedObject }) => involvedObject.name.startsWith("kubewright-probe-"));
  assert.deepEqual([...new Set(probes.map(({ source }) => source.host))].sort(), names(hosts));
  await eventually("the probes to go", async () => !(await kubectl("get", "pods", "-A")).includes("kubewright-probe"));
  assert.deepEqual(await Promise.all(hosts.map(listProbes)), ["", ""]);
});

/** Drops the tunnel's packets that match, as they reach the server. */
async function whileDropping(match, work) {
  const rule = `INPUT -p udp --dport 8472 ${match} -j DROP`;
  await on(server, `iptables -I ${rule}`);
  try {
    await work();
  } finally {
    await on(server, `iptables -D ${rule}`);
  }
}

test("`status` finds that pods talk, and names both nodes and the port when the overlay is blocked", async () => {
  const status = async () => {
    const result = await run([...KUBEWRIGHT, "status", "--json", "--timeout=30"], { cwd: project.folder });
    return { exit: result.status, ...JSON.parse(result.stdout) };
  };
  const well = await status();
  assert.deepEqual(
    [well.exit, well.nodes.map(({ podTraffic }) => podTraffic)],
    [0, ["ok", "ok"]],
    JSON.stringify(well),
  );
  await whileDropping("", async () => {
    const { exit, podTraffic, diagnostics } = await status();
    assert.deepEqual([exit, podTraffic, diagnostics.map(({ code }) => code)], [1, "failed", ["network/pod-traffic"]]);
    assert.match(
      diagnostics[0].observed,
      new RegExp(`pod on ${worker.name} gets no answer.* on ${server.name} .*8472/udp`),
    );
  });
  assert.deepEqual(await Promise.all(hosts.map(listProbes)), ["", ""]);
});

const restarted = { config: { "kubelet-arg": ["v=1"] } };

test("with the code waived, a restart succeeds though the tunnel's port is closed", async () => {
  declare({ ...restarted, preflight: { waive: ["network/blocked", "network/pod-traffic"] } });
  await whileDropping("", async () => succeeded(await project.up()));
});

test("without the waiver `up` fails with both nodes and the cause, until the path is open", async () => {
  declare({ ...restarted, preflight: { waive: ["network/blocked"] }, timeouts: { ready: 8 } });
  await whileDropping("", async () => {
    const text = onlyError(await project.up(), "network/pod-traffic");
    assert.match(text, new RegExp(`pod on ${worker.name} gets no answer.* on ${server.name} [^]*8472/udp`));
  });
  if (d.name === "k3s") {
    await whileDropping("-m length --length 1400:65535", async () => {
      const text = onlyError(await project.up(), "network/pod-traffic");
      assert.match(text, new RegExp(`pod on ${worker.name} reach.* on ${server.name}[^]*1450 bytes[^]*smaller MTU`));
    });
  }
  assert.equal(await listProbes(worker), "");
  assert.match(succeeded(await project.up()).output, /proving that pods reach each other/);
});

test("`destroy` leaves no container, mount, interface or firewall rule of ours", async () => {
  for (const [index, host] of hosts.entries()) {
    const running = await traces(host);
    for (const kind of Object.keys(running)) assert.notEqual(running[kind], untouched[index][kind], kind);
  }
  // The uninstall then has only the iptables that k3s brings.
  if (d.name === "k3s") await on(worker, "rm /usr/sbin/ip{,6}tables{,-save,-restore}");
  succeeded(await project.destroy());
  assert.deepEqual(await Promise.all(hosts.map(traces)), untouched);
});
