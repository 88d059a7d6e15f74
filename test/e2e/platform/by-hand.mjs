// The lab can pull no chart and no image, so a test stands in for the Helm controller, kube-vip and the CNI.
import { eventually, on } from "../hosts.mjs";

/** Acts through the kubectl of a server, which need not be installed yet. */
export function byHand(d, server) {
  const command = (words) => `${d.kubectl} --cache-dir=/dev/shm/cache -n kube-system ${words}`;
  const kubectl = (words, object) => on(server, command(words), { input: JSON.stringify(object ?? {}) });
  const find = async (what) => {
    const { status, stdout } = await server.run(command(`get -o json ${what}`));
    return status === 0 ? JSON.parse(stdout) : undefined;
  };
  async function awaited(what, pick = (found) => found) {
    let picked;
    await server.run(`until ${command(`get ${what}`)} >/dev/null 2>&1; do sleep 2; done`, { timeout: 240_000 });
    await eventually(what, async () => (picked = pick(await find(what))) || void (await server.run("sleep 1")), 180);
    return picked;
  }
  const runningPod = (selector) =>
    awaited(`pods -l ${selector}`, (list) => list?.items.find(({ status }) => status.phase === "Running"));

  /** Makes a chart's job as the controller would, and waits for the real Kubernetes to run its pod. */
  async function startHelm(chart) {
    const { bootstrap } = (await awaited(`helmchart/${chart}`)).spec;
    const name = `helm-install-${chart}`;
    const tolerated = ["CriticalAddonsOnly", "node.kubernetes.io/not-ready"];
    const spec = {
      restartPolicy: "OnFailure",
      containers: [{ name: "helm", image: "rancher/klipper-helm" }],
      ...(bootstrap && {
        hostNetwork: true,
        nodeSelector: { "node-role.kubernetes.io/control-plane": "true" },
        tolerations: tolerated.map((key) => ({ key, operator: "Exists" })),
      }),
    };
    const job = { apiVersion: "batch/v1", kind: "Job", metadata: { name } };
    await kubectl("create -f -", { ...job, spec: { backoffLimit: 1000, template: { spec } } });
    const pod = await runningPod(`job-name=${name}`);
    const report = (status) => kubectl(`patch pod ${pod.metadata.name} --subresource=status -p "$(cat)"`, { status });
    return {
      node: pod.spec.nodeName,
      fail: (restartCount) => report({ containerStatuses: [{ ...pod.status.containerStatuses[0], restartCount }] }),
      succeed: () => report({ phase: "Succeeded" }),
    };
  }

  /** Gives the server the address that kube-vip's pod is told, once that runs there. */
  async function claimVirtualIp() {
    const { spec } = await runningPod("app.kubernetes.io/name=kube-vip");
    const { value } = spec.containers[0].env.find(({ name }) => name === "address");
    if (spec.nodeName === server.name) await on(server, `ip address add ${value}/32 dev eth0`);
  }

  return { kubectl, find, startHelm, claimVirtualIp };
}
