// On a worker that test/lab/runtime.mjs has equipped, the real containerd and kubelet take the stand-in kubelet's place.
// Both are set to do without cgroups and kernel settings, which a host cannot write.
import { execFile, spawn } from "node:child_process";
import { existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { childEnvironment, commandLine, toolPath } from "./children.mjs";
import { kubeconfig } from "./components.mjs";
import { write } from "./files.mjs";
import { imageArchives } from "./images.mjs";
import { dropInFolder } from "./kubelet-config.mjs";
import { Kubernetes } from "./kubernetes.mjs";
import { error, fatal, info, kubeletLog } from "./log.mjs";
import { version } from "./program.mjs";

const runtime = "/opt/runtime";
const socket = "/run/k3s/containerd/containerd.sock";
export const hasRealRuntime = existsSync(runtime);

const containerdConfig = (folder) => `version = 2
root = "${folder}/containerd"
state = "${dirname(socket)}"
grpc.address = "${socket}"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.invalid/pause:1"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni.conf_dir = "${folder}/etc/cni/net.d"
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { NoNewKeyring = true, BinaryName = "/opt/lab/k3s/guarded-runc.sh" }
`;

function start(name, path, args, logFile) {
  if (logFile) mkdirSync(dirname(logFile), { recursive: true });
  const log = logFile ? openSync(logFile, "a") : "inherit";
  const env = { ...childEnvironment, PATH: `${runtime}:${childEnvironment.PATH}` };
  spawn("setpriv", ["--pdeathsig", "KILL", path, ...args], { env, stdio: ["ignore", log, log] }).on("exit", (status) =>
    fatal(`${name} exited: exit status ${status}`),
  );
}

const ctr = (...args) =>
  promisify(execFile)(`${runtime}/ctr`, ["-a", socket, "-n", "k8s.io", "--connect-timeout", "60s", ...args]);

async function startContainerd(config) {
  const folder = `${config["data-dir"]}/agent`;
  write(`${folder}/etc/containerd/config.toml`, containerdConfig(folder));
  // Enough for the node to be Ready. There are no plugins, so only pods on the host's network run.
  const network = { cniVersion: "1.0.0", name: "none", plugins: [{ type: "loopback" }] };
  write(`${folder}/etc/cni/net.d/10-none.conflist`, JSON.stringify(network));
  const args = ["-c", `${folder}/etc/containerd/config.toml`];
  start("containerd", `${runtime}/containerd`, args, `${folder}/containerd/containerd.log`);
  for (const file of [`${runtime}/pause.tar`, ...imageArchives(config).filter((name) => name.endsWith(".tar"))]) {
    await ctr("images", "import", "--snapshotter", "native", file).then(
      () => info(`Imported images from ${file}`),
      ({ stderr }) => error(`failed to import ${file}: ${stderr.trim()}`),
    );
  }
}

/** Takes what `launchKubelet` returns, and returns a client of the API with the kubelet's credentials. */
export async function runRealKubelet({ config, identity, settings, credentials }, port) {
  const folder = `${config["data-dir"]}/agent`;
  await startContainerd(config);
  write(`${folder}/kubelet.kubeconfig`, kubeconfig(port, credentials));
  const upstreams = {
    "config-dir": dropInFolder(config),
    kubeconfig: `${folder}/kubelet.kubeconfig`,
    "container-runtime-endpoint": `unix://${socket}`,
    "hostname-override": identity.name,
    "tls-cert-file": `${folder}/serving-kubelet.crt`,
    "tls-private-key-file": `${folder}/serving-kubelet.key`,
    "read-only-port": 0,
    "node-ip": settings.nodeIPs,
    ...(settings.external && { "cloud-provider": "external" }),
    version,
  };
  const labs = {
    "feature-gates": "KubeletInUserNamespace=true",
    "cgroups-per-qos": false,
    "enforce-node-allocatable": "",
    "oom-score-adj": 0,
    "make-iptables-util-chains": false,
    "anonymous-auth": true,
    "authorization-mode": "AlwaysAllow",
  };
  const args = [...commandLine(upstreams), ...settings.args, ...commandLine(labs)];
  start("kubelet", toolPath("kubelet"), args, kubeletLog.file);
  return new Kubernetes(port, credentials);
}
