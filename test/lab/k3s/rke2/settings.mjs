// What RKE2 checks and fixes before it hands over to k3s's code, after pkg/cli and pkg/rke2 upstream.
import { stringify } from "yaml";
import { splitCommas } from "../config.mjs";
import { read, write } from "../files.mjs";
import { fatal, warning } from "../log.mjs";

const networks = ["calico", "canal", "cilium", "flannel"];
const hardenedKernel = {
  "vm.overcommit_memory": 1,
  "vm.panic_on_oom": 0,
  "kernel.panic": 10,
  "kernel.panic_on_oops": 1,
};

function refuseAll(problems) {
  if (problems.length > 0) fatal(problems.map((problem) => `${problem}\n`).join(""));
}

function checkProfile(command, config) {
  const { profile } = config;
  if (!profile) return warning("not running in CIS mode");
  if (!["cis", "etcd"].includes(profile)) fatal("invalid value provided for --profile flag");
  if (profile === "cis") {
    refuseAll(
      Object.entries(hardenedKernel).flatMap(([key, wanted]) => {
        const value = Number(read(`/proc/sys/${key.replace(".", "/")}`));
        return value === wanted ? [] : [`invalid kernel parameter value ${key}=${value} - expected ${wanted}`];
      }),
    );
    if (config["protect-kernel-defaults"] === false) {
      fatal("--protect-kernel-defaults must be true when using --profile=cis");
    }
  }
  if (command !== "server") return;
  refuseAll(
    Object.entries({ user: "/etc/passwd", group: "/etc/group" })
      .filter(([, file]) => !/^etcd:/m.test(read(file)))
      .map(([kind]) => `missing required: ${kind}: unknown ${kind} etcd`),
  );
}

function chosenNetwork(config) {
  const values = splitCommas(config.cni);
  const refuse = (cause) => fatal(`Failed to validate --cni flag: ${cause}`);
  if (values.length > 2) refuse("must specify 1 or 2 values");
  if (values.length === 2 && values[0] !== "multus") {
    refuse("may only provide multiple values if multus is the first value");
  }
  if (String(values) === "multus") refuse("multus must be used alongside another primary cni selection");
  const network = values.at(-1) ?? "canal";
  if (network !== "none" && !networks.includes(network)) {
    fatal(`Invalid value ${network} for --cni flag: must be one of ${networks}`);
  }
  return network;
}

function checkCloudProvider(config) {
  if (config["cloud-provider-name"] === undefined && config["cloud-provider-config"] === undefined) return;
  if (config["node-external-ip"].length > 0) {
    fatal("Error: failed to initialize executor: can't set node-external-ip while using cloud provider");
  }
  if (config["cloud-provider-config"] && !config["cloud-provider-name"]) {
    fatal(
      "Error: failed to initialize executor: --cloud-provider-config requires --cloud-provider-name to be provided",
    );
  }
  if (["rancher-vsphere", "harvester"].includes(config["cloud-provider-name"])) {
    config["cloud-provider-name"] = "external";
  }
  config["disable-cloud-controller"] = true;
}

function writePodSecurity({ profile }) {
  const file = "/etc/rancher/rke2/rke2-pss.yaml";
  const configuration = {
    apiVersion: "pod-security.admission.config.k8s.io/v1",
    kind: "PodSecurityConfiguration",
    defaults: profile === "cis" ? { enforce: "restricted", warn: "restricted" } : { enforce: "privileged" },
    exemptions: { namespaces: profile === "cis" ? ["kube-system", "cis-operator-system", "tigera-operator"] : [] },
  };
  const plugins = [{ name: "PodSecurity", configuration }];
  write(file, stringify({ apiVersion: "apiserver.config.k8s.io/v1", kind: "AdmissionConfiguration", plugins }));
  return file;
}

export function applyRke2Settings(command, config) {
  checkProfile(command, config);
  if (command === "server") config.network = chosenNetwork(config);
  checkCloudProvider(config);
  config["pod-security-admission-config-file"] ||= writePodSecurity(config);
  if (command !== "server") return;
  Object.assign(config, {
    "cluster-init": true,
    "disable-network-policy": true,
    "flannel-backend": "none",
    "secrets-encryption": true,
  });
  if (!config["enable-servicelb"]) config.disable.push("servicelb");
}
