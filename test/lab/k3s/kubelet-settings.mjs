// What the kubelet would be started with, refused where the kubelet refuses it.
import { spawnSync } from "node:child_process";
import { isIP } from "node:net";
import { commandLine, toolPath } from "./children.mjs";
import { splitCommas } from "./config.mjs";

const allowedNamespaces = /(^|\.)(kubelet|node)\.kubernetes\.io$/;
const reservedNamespaces = /(^|\.)(kubernetes|k8s)\.io$/;
const allowedLabels = `beta.kubernetes.io/arch beta.kubernetes.io/instance-type beta.kubernetes.io/os
  failure-domain.beta.kubernetes.io/region failure-domain.beta.kubernetes.io/zone kubernetes.io/arch
  kubernetes.io/hostname kubernetes.io/os node.kubernetes.io/instance-type topology.kubernetes.io/region
  topology.kubernetes.io/zone`.split(/\s+/);

function refuse(message) {
  throw new Error(message);
}

/** The real kubelet is the judge. With --version last it parses its flags, prints, and does nothing else. */
function parseWithRealKubelet(args) {
  const { status, stderr } = spawnSync(toolPath("kubelet"), [...args, "--version"], { encoding: "utf8" });
  if (status === 0) return;
  refuse(stderr.replaceAll('\\"', "'").match(/failed to parse kubelet flag: [^"\n]*/)?.[0] ?? stderr.trim());
}

function refuseReservedLabels(labels) {
  const reserved = Object.keys(labels).filter((key) => {
    const namespace = key.includes("/") ? key.split("/")[0] : "";
    return reservedNamespaces.test(namespace) && !allowedNamespaces.test(namespace) && !allowedLabels.includes(key);
  });
  if (reserved.length === 0) return;
  refuse(
    "failed to validate kubelet flags: unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: " +
      `[${reserved.sort().join(" ")}]\n--node-labels in the 'kubernetes.io' namespace must begin with an allowed prefix ` +
      `(kubelet.kubernetes.io, node.kubernetes.io) or be in the specifically allowed set (${allowedLabels.join(", ")})`,
  );
}

export function kubeletSettings(config, critical, identity) {
  const ownController = !critical["disable-cloud-controller"];
  const given = {
    ...(config["cloud-provider-name"] && !ownController && { "cloud-provider": config["cloud-provider-name"] }),
    ...(config["node-label"].length > 0 && { "node-labels": config["node-label"] }),
    ...(config["node-taint"].length > 0 && { "register-with-taints": config["node-taint"] }),
  };
  const args = commandLine(given, config["kubelet-arg"]);
  if (args.length > 0) parseWithRealKubelet(args);
  const flag = (name) => args.findLast((arg) => arg.startsWith(`--${name}=`))?.slice(name.length + 3);
  const list = (name) => splitCommas([flag(name) ?? ""]);

  const labels = Object.fromEntries(list("node-labels").map((label) => label.split("=")));
  refuseReservedLabels(labels);
  if (!["", "external"].includes(flag("cloud-provider") ?? "")) {
    refuse(
      `failed to run Kubelet: cloud provider "${flag("cloud-provider")}" was specified, but built-in cloud providers ` +
        "are disabled. Please set --cloud-provider=external and migrate to an external cloud provider",
    );
  }
  // Without its own cloud controller, k3s passes one address, or none if the node has both families.
  const dualStack = new Set(identity.internal.map(isIP)).size > 1;
  const passed = ownController ? identity.internal : identity.internal.slice(0, dualStack ? 0 : 1);
  return {
    labels,
    taints: list("register-with-taints").map((taint) => {
      const [key, value] = taint.split(":")[0].split("=");
      return { key, value, effect: taint.split(":")[1] };
    }),
    // k3s's own cloud controller is an external one too; without it k3s does not pass the flag.
    external: (flag("cloud-provider") ?? (ownController ? "external" : "")) === "external",
    ownController,
    nodeIPs: flag("node-ip") ? list("node-ip") : passed,
    providerID: flag("provider-id"),
    maxPods: flag("max-pods") ?? "110",
    port: Number(flag("port") ?? 10250),
  };
}
