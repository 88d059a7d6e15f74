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

async function readLog(host) {
  const log = await host.sshdLog();
  const count = (pattern) => log.match(pattern)?.length ?? 0;
  return { connections: count(/Connection from/g), commands: count(/Starting session/g) };
}

/** Adds the CPU seconds of some hosts to those that `work` gives. */
async function charging(role, hosts, work) {
  const read = async () => sum(await Promise.all(hosts.map(cpuSecondsOf)));
  const before = await read();
  const result = await work();
  return { ...result, cpu: { ...result.cpu, [role]: (await read()) - before } };
}

/**
 * Adds to what `work` gives how many connections and commands each host's sshd has logged meanwhile, and the CPU seconds
 * of the servers, which come first in `hosts`, and of the workers. Servers are never idle, so they are read closest to it.
 */
export async function counting(hosts, work, bastions = []) {
  const logs = () => Promise.all([...hosts, ...bastions].map(readLog));
  const before = await logs();
  const result = await charging("workers", hosts.slice(SERVERS), () =>
    charging("servers", hosts.slice(0, SERVERS), work),
  );
  const after = await logs();
  const added = (key) => after.map((counts, index) => counts[key] - before[index][key]);
  return { ...result, connections: added("connections"), commands: added("commands") };
}
