import { gateway } from "./network.mjs";

/** Closes the gateway, and so the mirror, to a host, except for `ports`. The stand-ins then pull no image either. */
export async function cutOff(host, ports = []) {
  const toGateway = `nft add rule ip air_gap out ip daddr ${gateway}`;
  const { status, stderr } = await host.run(`set -e
    nft "add table ip air_gap; add chain ip air_gap out { type filter hook output priority 0; }"
    ${ports.map((port) => `${toGateway} tcp dport ${port} accept`).join("\n")}
    ${toGateway} tcp flags == syn reject with tcp reset
    touch /etc/lab-air-gap`);
  if (status !== 0) throw new Error(`cutting off ${host.name}: ${stderr}`);
}
