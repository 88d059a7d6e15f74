import { gateway } from "./network.mjs";

/** Closes the mirror to a host, and tells the stand-in distributions that it has no registry either. */
export async function cutOff(host) {
  const { status, stderr } = await host.run(`set -e
    nft "add table ip air_gap; add chain ip air_gap out { type filter hook output priority 0; }"
    nft add rule ip air_gap out ip daddr ${gateway} tcp dport 80 reject with tcp reset
    touch /etc/lab-air-gap`);
  if (status !== 0) throw new Error(`cutting off ${host.name}: ${stderr}`);
}
