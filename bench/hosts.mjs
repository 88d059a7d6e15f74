import { join } from "node:path";
import { mirror, versions } from "../test/lab/mirror.mjs";
import { sum } from "./figures.mjs";
import { SERVERS } from "./plan.mjs";
import { cpuSecondsOf } from "./usage.mjs";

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
  const command = [
    ...["sh", join(import.meta.dirname, "install.sh"), manner, `${mirror}/${encodeURIComponent(version)}`],
    ...[config.join("\n"), addresses(servers).join(" "), addresses(workers).join(" ")],
  ];
  const { seconds, cpu } = await counting([...servers, ...workers], () => operator.time(command));
  for (const hosts of [servers, workers]) {
    for (const { status, stderr } of await Promise.all(hosts.map((host) => host.run(UNINSTALL, { timeout: 300_000 }))))
      if (status !== 0) throw new Error(`uninstalling the script's cluster: ${stderr}`);
  }
  return { seconds, cpu };
}

async function readCounters(host) {
  const log = await host.sshdLog();
  const count = (pattern) => log.match(pattern)?.length ?? 0;
  return {
    connections: count(/Connection from/g),
    commands: count(/Starting session/g),
    cpu: await cpuSecondsOf(host),
  };
}

/**
 * Adds to what `work` gives how many connections and commands each host's sshd has logged meanwhile, and the CPU seconds
 * of the servers, which come first in `hosts`, and of the others.
 */
export async function counting(hosts, work) {
  const before = await Promise.all(hosts.map(readCounters));
  const result = await work();
  const after = await Promise.all(hosts.map(readCounters));
  const added = (key) => after.map((counts, index) => counts[key] - before[index][key]);
  const [servers, workers] = [added("cpu").slice(0, SERVERS), added("cpu").slice(SERVERS)].map(sum);
  const cpu = { ...result.cpu, servers, workers };
  return { ...result, cpu, connections: added("connections"), commands: added("commands") };
}
