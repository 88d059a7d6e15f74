import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

export async function on(host, script, options) {
  const { status, stdout, stderr } = await host.run(`set -e\n${script}`, options);
  assert.equal(status, 0, `${host.name}: ${script}\n${stdout}${stderr}`);
  return stdout.trim();
}

export const machines = (...hosts) => hosts.flat().map(({ name }) => ({ host: name }));
export const names = (...hosts) => hosts.flat().map(({ name }) => name);

/** Every file that an install could touch, with a digest of its content. Logs and systemd's own state are left out. */
export const disk = (host) =>
  on(
    host,
    `find /etc /usr/local /var/lib /var/tmp /tmp /root /home /run/k3s /run/kubewright* -xdev \\
      \\( -path /var/lib/dpkg -o -path /var/lib/systemd -o -path /var/lib/sudo -o -name 'systemd-private-*' \\) -prune -o \\
      -type f -exec md5sum {} + -o -print 2>/dev/null | sort || true`,
  );

export const logins = async (host) => (await host.sshdLog()).match(/Accepted \w+/g)?.length ?? 0;
export const connections = async (host) => (await host.sshdLog()).match(/Connection from/g)?.length ?? 0;
export const commandsRun = async (host) => (await host.sshdLog()).match(/Starting session/g)?.length ?? 0;

/** Changes with each start of the node's service. */
export const invocation = (host) =>
  on(host, "systemctl show -p InvocationID --value k3s k3s-agent rke2-server rke2-agent | tr -d '\\n'");

export async function eventually(what, holds, seconds = 90) {
  for (const end = Date.now() + seconds * 1000; !(await holds()); await sleep(200)) {
    assert.ok(Date.now() < end, `still waiting for ${what}`);
  }
}

/** Kubernetes lifts this `NoExecute` taint some seconds after a Node is Ready. It keeps no pod off, so `up` does not wait. */
export const listTaintKeys = ({ taints = [] }) =>
  taints.flatMap(({ key, effect }) => (key === "node.kubernetes.io/not-ready" && effect === "NoExecute" ? [] : key));

export const readBootId = (host) => on(host, "cat /proc/sys/kernel/random/boot_id");

export const isOff = (host) =>
  host.run("true").then(
    () => false,
    (thrown) => /is stopped/.test(thrown.message),
  );

/** A lab host that reboots only powers off. This starts each one again, once `mayStart` has resolved, until `end()`. */
export function startAfterReboots(hosts, mayStart) {
  const started = [];
  let isOver = false;
  const watching = hosts.map(async (host) => {
    for (; !isOver; await sleep(1000)) {
      if (!(await isOff(host))) continue;
      await mayStart?.(host);
      await host.start();
      started.push(host.name);
    }
  });
  return { started, end: () => ((isOver = true), Promise.all(watching)) };
}
