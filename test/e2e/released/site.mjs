// What a recording of a release and its replay have in common.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { on } from "../hosts.mjs";

/** The recordings of one distribution, oldest first. */
export const recordingsOf = (distribution) =>
  readdirSync(import.meta.dirname)
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((release) => ({ release, file: join(import.meta.dirname, release, `${distribution}.json`) }))
    .filter(({ file }) => existsSync(file));

/** A node's address is in the digests that a host keeps, and those that the lab hands out differ from run to run. */
export async function addMachines(lab, count) {
  const hosts = await lab.addHosts(count);
  const addressed = hosts.map((host, index) => ({ ...host, privateAddress: `10.77.0.${index + 1}` }));
  await Promise.all(addressed.map((host) => on(host, `ip address add ${host.privateAddress}/24 dev eth0`)));
  return addressed;
}

export const machineOf = ({ name, privateAddress }) => ({ host: name, privateAddress });

/** What sshd and the distribution made, by name. A recording holds only the names, so it has no key and cannot expire. */
export async function particularsOf(distribution, hosts) {
  const [server] = hosts;
  const { clusters, users } = parse(await on(server, `cat ${distribution.configDir}/${distribution.name}.yaml`));
  const hostKeys = hosts.map(async (host) => [
    `host key of ${host.name}`,
    await on(host, "cut -d' ' -f2 /etc/ssh/ssh_host_ed25519_key.pub"),
  ]);
  return {
    ...Object.fromEntries(await Promise.all(hostKeys)),
    "CA hash": (await on(server, `cat ${distribution.dataDir}/server/token`)).split("::")[0],
    "CA certificate": clusters[0].cluster["certificate-authority-data"],
    "client certificate": users[0].user["client-certificate-data"],
    "client key": users[0].user["client-key-data"],
  };
}
