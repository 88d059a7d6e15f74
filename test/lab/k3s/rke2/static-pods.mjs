// RKE2's control plane, after pkg/executor/staticpod upstream: processes under a shim, which outlive the service.
import { spawn } from "node:child_process";
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, rmSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { childEnvironment, toolPath } from "../children.mjs";
import { read, write } from "../files.mjs";
import { repeat } from "../http.mjs";
import { info } from "../log.mjs";
import { version } from "../program.mjs";
import { proxyVariables } from "../proxy.mjs";
import { sha256 } from "../token.mjs";
import { unmountedFile } from "./mounts.mjs";
import { shimPath } from "./runtime.mjs";

export const controlPlane = ["kube-scheduler", "kube-controller-manager", "kube-apiserver", "etcd"];
const shimScript = fileURLToPath(new URL("shim.sh", import.meta.url));
const manifestOf = (config, name) => `${config["data-dir"]}/agent/pod-manifests/${name}.yaml`;

function findShim(name) {
  for (const pid of readdirSync("/proc").filter((entry) => /^\d+$/.test(entry))) {
    try {
      const [, script, , , , uid, , , command] = read(`/proc/${pid}/cmdline`).split("\0");
      if (script === shimScript && command === toolPath(name)) return { pid: Number(pid), uid };
    } catch {
      // The process has ended.
    }
  }
}

function signalGroup(pid, signal) {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

async function terminate(name) {
  const shim = findShim(name);
  if (!shim) return;
  signalGroup(shim.pid, name === "etcd" ? "SIGTERM" : "SIGKILL");
  for (let waited = 0; signalGroup(shim.pid, waited < 3000 ? 0 : "SIGKILL"); waited += 50) await sleep(50);
}

/** A pod is replaced when its release, its proxy, its arguments or the files that they name change. */
function uidOf(args) {
  const lasting = args.filter((arg) => !arg.startsWith("--initial-cluster"));
  const files = lasting
    .map((arg) => arg.slice(arg.indexOf("=") + 1))
    .filter((path) => path.startsWith("/") && !path.endsWith(".log") && existsSync(path) && statSync(path).isFile());
  return sha256([version, JSON.stringify(proxyVariables), ...lasting, ...files.map(read)].join("\0")).slice(0, 32);
}

function launch(server, name, args, uid, tombstone = "") {
  const { config, identity } = server;
  const folder = `/var/log/pods/kube-system_${name}-${identity.name}_${uid}/${name}`;
  mkdirSync(folder, { recursive: true });
  const log = openSync(`${folder}/0.log`, "w");
  const unseen = unmountedFile(server, name, args);
  const failure = ["sh", "-c", 'echo "Error: open $0: no such file or directory"', unseen];
  const command = unseen ? failure : [toolPath(name), ...args];
  const shown = ["-namespace", "k8s.io", "-id", uid, "-address", "/run/k3s/containerd/containerd.sock"];
  const shim = spawn(shimPath(config), [shimScript, ...shown, ...command], {
    detached: true,
    cwd: "/",
    env: { ...childEnvironment, LOG: `${folder}/0.log`, TOMBSTONE: tombstone },
    stdio: ["ignore", log, log],
  });
  closeSync(log);
  return shim.on("error", () => {}).pid;
}

const wanted = new Map();

/** Returns once no earlier pod of this name is left. A pod that ends is started again, and the service lives on. */
export async function runStaticPod(server, name, args, { tombstone } = {}) {
  const uid = uidOf(args);
  const manifest = manifestOf(server.config, name);
  const metadata = { name, namespace: "kube-system", uid, labels: { component: name, tier: "control-plane" } };
  const spec = { hostNetwork: true, containers: [{ name, command: [name], args }] };
  wanted.set(name, uid);
  write(manifest, stringify({ apiVersion: "v1", kind: "Pod", metadata, spec }));
  if (findShim(name)?.uid !== uid) await terminate(name);
  let pid = findShim(name)?.pid ?? launch(server, name, args, uid, tombstone);
  repeat(5000, async () => {
    if (wanted.get(name) !== uid) return;
    if (tombstone && existsSync(tombstone)) await removeStaticPods(server.config, controlPlane);
    else if (!existsSync(manifest)) await terminate(name);
    else if (!signalGroup(pid, 0)) pid = launch(server, name, args, uid, tombstone);
  });
}

export async function removeStaticPods(config, names) {
  for (const name of names) {
    wanted.delete(name);
    rmSync(manifestOf(config, name), { force: true });
    await terminate(name);
  }
}

/** Before a start: pods that must not go on as they are. */
export async function removeStalePods(config) {
  const forceRestart = `${config["data-dir"]}/force-restart`;
  const forced = existsSync(forceRestart);
  rmSync(forceRestart, { force: true });
  if (config["cluster-reset-restore-path"]) write(forceRestart, "");
  const afresh = config["cluster-reset"] || !existsSync(`${config["data-dir"]}/server/db/etcd/name`);
  const stale = controlPlane.filter(
    (name) =>
      existsSync(manifestOf(config, name)) &&
      (forced || config[name.replace(/^(kube-)?/, "disable-")] || (afresh && /etcd|apiserver/.test(name))),
  );
  await removeStaticPods(config, stale);
  if (stale.length > 0) info("Static pod cleanup completed successfully");
}

/** A server takes its own pods down when its Node is being deleted or is to leave etcd, whatever comes of that. */
export function watchForOwnRemoval({ api, config, etcd, identity }) {
  let seen, leaving;
  api.control(`/api/v1/nodes?fieldSelector=metadata.name=${identity.name}`, ([node]) => {
    const said = (key) => node.metadata.annotations?.[`etcd.rke2.cattle.io/${key}`];
    const removed = node
      ? node.metadata.deletionTimestamp ||
        said("remove") === "true" ||
        (etcd.name && said("removed-node-name") === etcd.name)
      : seen;
    seen ||= Boolean(node);
    if (!removed || leaving) return;
    info("Local Node deleted or removed from etcd cluster, cleaning up server static pods");
    // The kubelet looks at the manifests every five seconds.
    leaving = sleep(5000).then(() => removeStaticPods(config, controlPlane));
  });
}
