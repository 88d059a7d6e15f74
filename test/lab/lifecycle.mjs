import { spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { removeCgroup } from "./cgroups.mjs";
import { call } from "./control.mjs";
import { mirror, rke2, versions } from "./mirror.mjs";
import { daemonFile, daemonLog, keyFile, labSource, state, toolsBin } from "./paths.mjs";
import { namespaceOf, signal, startTimeOf } from "./processes.mjs";
import { waitFor } from "./wait.mjs";

/** The process id of this checkout's lab, if one is up. */
export function daemonPid() {
  try {
    const { pid, startTime } = JSON.parse(readFileSync(daemonFile, "utf8"));
    return startTimeOf(pid) === startTime ? pid : undefined;
  } catch {
    return undefined;
  }
}

export const isUp = () => daemonPid() !== undefined;

async function startDaemon(ownerPid) {
  mkdirSync(state, { recursive: true, mode: 0o700 });
  const log = openSync(daemonLog, "a");
  const settings = JSON.stringify({ ownerPid, outerMounts: namespaceOf("self", "mnt") });
  const daemon = spawn(
    "unshare",
    ["--net", "--mount", join(toolsBin, "node"), join(labSource, "daemon.mjs"), settings],
    {
      cwd: "/",
      detached: true,
      env: {
        PATH: `${toolsBin}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin`,
      },
      stdio: ["ignore", log, log],
    },
  );
  daemon.unref();
  closeSync(log);
  await waitFor("the lab's daemon", () => {
    if (daemon.exitCode !== null) throw new Error(`the lab did not start:\n${readFileSync(daemonLog, "utf8")}`);
    return call("list").catch(() => undefined);
  });
}

/**
 * Boots a lab. Needs `setUp()` first.
 *
 * @param {{ hosts?: number, temporary?: boolean }} [options] A temporary lab tears itself down when the calling
 *   process ends, however it ends.
 */
export async function up({ hosts = 0, temporary = false } = {}) {
  if (isUp()) throw new Error("a lab is already up; end it with `npm run lab -- down`");
  await down();
  const interrupted = () => down().finally(() => process.exit(130));
  process.on("SIGINT", interrupted).on("SIGTERM", interrupted);
  try {
    await startDaemon(temporary ? process.pid : undefined);
    const booted = await call("add", hosts, {});
    return {
      hosts: booted.map(({ name, address, address6, user }) => ({ name, address, address6, user })),
      keyFile,
      mirror,
      rke2,
      versions,
    };
  } catch (error) {
    await down();
    throw error;
  } finally {
    process.off("SIGINT", interrupted).off("SIGTERM", interrupted);
  }
}

/** Removes the lab, or what a crash left of it. Mounts and links go with the last process in their namespace. */
export async function down() {
  const pid = daemonPid();
  if (pid && pid !== process.pid) {
    signal(pid, "SIGKILL");
    await waitFor("the lab's daemon to end", () => !isUp(), { interval: 20 });
  }
  await removeCgroup();
  rmSync(state, { recursive: true, force: true, maxRetries: 3 });
}
