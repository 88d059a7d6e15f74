import { writeFileSync } from "node:fs";
import { capture, succeed } from "./command.mjs";

export const gateway = "192.168.178.1";
const prefix6 = "fd6b:7562:6577:178::";
export const maxHosts = 228;
/** Own machines have the lower addresses, in one range for each test file that runs at the same time. Clouds have the rest. */
export const [LANE_SIZE, MOST_LANES] = [32, 4];

/** Slot 1 is 192.168.178.11. The MAC follows the address, so neighbours' caches stay right after a rebuild. */
export function addressesOf(slot) {
  const last = 10 + slot;
  return {
    address: `192.168.178.${last}`,
    address6: `${prefix6}${last}`,
    mac: `02:6b:77:00:00:${last.toString(16).padStart(2, "0")}`,
  };
}

export const inNetworkOf = (pid) => ["nsenter", "--target", String(pid), "--net"];

export const ip = (commands, through = []) => {
  const [program, ...args] = [...through, "ip", "-batch", "-"];
  return succeed(program, args, { input: commands.join("\n") + "\n" });
};

export async function createBridge() {
  const links = JSON.parse(await succeed("ip", ["-json", "link", "show", "up"]));
  if (links.some((link) => link.ifname)) throw new Error("refusing to build the lab's network in a namespace in use");
  await ip([
    "link set lo up",
    "link add lab0 address 02:6b:77:00:00:01 type bridge mcast_snooping 0",
    `address add ${gateway}/24 dev lab0`,
    `address add ${prefix6}1/64 dev lab0 nodad`,
    "link set lab0 up",
  ]);
  // There is nowhere to forward to. A router says so at once, where a mere host would let the sender time out.
  writeFileSync("/proc/sys/net/ipv4/ip_forward", "1");
}

export async function plugIn(slot, pid) {
  const { address, address6, mac } = addressesOf(slot);
  await ip([
    `link add host${slot} type veth peer name eth0 address ${mac} netns ${pid}`,
    `link set host${slot} master lab0 up`,
    // Another host may have held the address a moment ago, as a virtual IP.
    `neighbour flush to ${address}`,
    `neighbour flush to ${address6}`,
  ]);
  await ip(
    [
      "link set lo up",
      `address add ${address}/24 dev eth0`,
      `address add ${address6}/64 dev eth0 nodad`,
      "link set eth0 up",
      `route add default via ${gateway}`,
    ],
    inNetworkOf(pid),
  );
}

/** The kernel drops a dead namespace's links only some time later. */
export const unplug = (slot) => capture("ip", ["link", "delete", `host${slot}`]);
