// What the kubelet would be started with, refused where the kubelet refuses it.
import { isIP } from "node:net";
import { commandLine } from "./children.mjs";
import { splitCommas } from "./config.mjs";
import { addedDropIns, configuredValue, objectionOfRealKubelet, placeDropIns } from "./kubelet-config.mjs";

function refuse(message) {
  throw new Error(message);
}

export function kubeletSettings(config, critical, identity) {
  const ownController = !critical["disable-cloud-controller"];
  const given = {
    ...(config["cloud-provider-name"] && !ownController && { "cloud-provider": config["cloud-provider-name"] }),
    ...(config["node-label"].length > 0 && { "node-labels": config["node-label"] }),
    ...(config["node-taint"].length > 0 && { "register-with-taints": config["node-taint"] }),
  };
  const args = commandLine(given, placeDropIns(config, critical));
  const objection = args.length + addedDropIns(config).length > 0 && objectionOfRealKubelet(config, args);
  if (objection) refuse(objection);
  const flag = (name) => args.findLast((arg) => arg.startsWith(`--${name}=`))?.slice(name.length + 3);
  const list = (name) => splitCommas([flag(name) ?? ""]);

  const labels = Object.fromEntries(list("node-labels").map((label) => label.split("=")));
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
    args,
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
    maxPods: String(flag("max-pods") ?? configuredValue(config, "maxPods") ?? 110),
    port: Number(flag("port") ?? 10250),
  };
}
