import { join } from "node:path";
import { mirror, versions } from "../test/lab/mirror.mjs";

export const [version, nextVersion] = versions.slice(-2);

/** A light agent renews no lease, and must not be taken for dead. */
export const serverConfig = { "kube-controller-manager-arg": ["node-monitor-grace-period=2h"] };

export const addresses = (hosts) => hosts.map(({ address }) => address);

const UNINSTALL = `for unit in k3s k3s-agent; do
  [ -e /etc/systemd/system/$unit.service ] || continue
  systemctl disable --quiet $unit
  systemctl stop $unit
  rm /etc/systemd/system/$unit.service
done
systemctl daemon-reload
rm -rf /etc/rancher /var/lib/rancher /var/lib/kubelet /run/k3s /usr/local/bin/k3s`;

/** Times install.sh, and then takes its cluster down. */
export async function installByScript(operator, manner, servers, workers) {
  const config = Object.entries(serverConfig).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const result = await operator.time([
    ...["sh", join(import.meta.dirname, "install.sh"), manner, `${mirror}/${encodeURIComponent(version)}`],
    ...[config.join("\n"), addresses(servers).join(" "), addresses(workers).join(" ")],
  ]);
  for (const hosts of [servers, workers]) {
    for (const { status, stderr } of await Promise.all(hosts.map((host) => host.run(UNINSTALL, { timeout: 300_000 }))))
      if (status !== 0) throw new Error(`uninstalling the script's cluster: ${stderr}`);
  }
  return result;
}

async function readLog(host) {
  const log = await host.sshdLog();
  const count = (pattern) => log.match(pattern)?.length ?? 0;
  return { connections: count(/Connection from/g), commands: count(/Starting session/g) };
}

/** Adds to what `work` gives how many connections and commands each host's sshd has logged meanwhile. */
export async function counting(hosts, work) {
  const before = await Promise.all(hosts.map(readLog));
  const result = await work();
  const after = await Promise.all(hosts.map(readLog));
  const added = (key) => after.map((counts, index) => counts[key] - before[index][key]);
  return { ...result, connections: added("connections"), commands: added("commands") };
}
