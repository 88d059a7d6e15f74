// Network namespaces for a cloud's routers and load balancers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { inCgroup } from "../../cgroups.mjs";
import { capture, succeed } from "../../command.mjs";
import { debianRoot } from "../../paths.mjs";

function spawnApart(command, stdio) {
  const [program, ...args] = [...inCgroup("cloud"), "unshare", "--net", ...command];
  return spawn(program, args, { stdio }).on("error", console.error);
}

/** Returns the process that holds a new namespace which forwards packets. */
export async function startRouting() {
  const hold = "echo 1 >/proc/sys/net/ipv4/ip_forward && ip link set lo up && echo ready && exec cat";
  const holder = spawnApart(["sh", "-c", hold], ["pipe", "pipe", "inherit"]);
  await once(holder.stdout, "data", { signal: AbortSignal.timeout(20_000) });
  return holder;
}

/** Returns the process of proxy.mjs, in a new namespace. */
export async function startProxy(onHealth) {
  const proxy = spawnApart(
    [process.execPath, join(import.meta.dirname, "proxy.mjs")],
    ["ignore", "inherit", "inherit", "ipc"],
  );
  await once(proxy.on("message", onHealth), "message", { signal: AbortSignal.timeout(20_000) });
  return proxy;
}

/** For what a member's end may have undone already. */
export function tryIp(command, through = []) {
  const [program, ...args] = [...through, "ip", ...command.split(" ")];
  return capture(program, args);
}

/** Runs the hosts' nft, which the machine itself may lack. */
export function nft(script, through = []) {
  const [program, ...args] = [...through, "chroot", debianRoot, "nft", script];
  return succeed(program, args);
}
