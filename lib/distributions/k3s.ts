import { createHmac } from "node:crypto";
import type { Layout } from "../host/layout";
import type { Architecture, Node, Role } from "../spec/node";
import type { Config } from "../spec/pool";
import { appended, flagOf, isOn, itemsOf, lastOf } from "./config";
import type { Distribution } from "./distribution";

const BINARY = "/usr/local/bin/k3s";
const CONFIG_DIR = "/etc/rancher/k3s";
const DEFAULT_DATA_DIR = "/var/lib/rancher/k3s";
const UNITS: Record<Role, string> = { server: "k3s", agent: "k3s-agent" };

const CLUSTER_DEFAULTS = {
  "cluster-cidr": "10.42.0.0/16",
  "service-cidr": "10.43.0.0/16",
  "cluster-dns": "10.43.0.10",
  "cluster-domain": "cluster.local",
  "flannel-backend": "vxlan",
  "https-listen-port": "6443",
  "disable-cloud-controller": "false",
};

// The 32-bit Arm binary is "armhf", while its checksums and images are "arm".
const ARTIFACTS: Record<Architecture, { binary: string; suffix: string }> = {
  amd64: { binary: "k3s", suffix: "amd64" },
  arm64: { binary: "k3s-arm64", suffix: "arm64" },
  armv7: { binary: "k3s-armhf", suffix: "arm" },
};

const dataDir = (config: Config): string => (lastOf(config, "data-dir") ?? DEFAULT_DATA_DIR).replace(/\/+$/, "");
const apiPort = (config: Config): number =>
  Number(lastOf(config, "https-listen-port") ?? CLUSTER_DEFAULTS["https-listen-port"]);
const unitFile = (role: Role): string => `/etc/systemd/system/${UNITS[role]}.service`;
const kubeconfigFile = (config: Config): string => lastOf(config, "write-kubeconfig") ?? `${CONFIG_DIR}/k3s.yaml`;
const agentToken = (token: string): string => createHmac("sha256", token).update("agent").digest("hex");

function layout(role: Role, config: Config): Layout {
  const data = dataDir(config);
  const configFile = `${CONFIG_DIR}/config.yaml`;
  return {
    unit: UNITS[role],
    unitFile: unitFile(role),
    binary: BINARY,
    links: ["kubectl", "crictl", "ctr"].map((name) => `/usr/local/bin/${name}`),
    configFile,
    joinFile: `${configFile}.d/50-kubewright-join.yaml`,
    imagesDir: `${data}/agent/images`,
    datastore: `${data}/server/db/etcd/member`,
    authorityFiles: [`${data}/server/tls/server-ca.crt`, `${data}/agent/server-ca.crt`],
    // Not the folders themselves: people put images, manifests and registries.yaml there before an install.
    traces: [
      configFile,
      unitFile("server"),
      unitFile("agent"),
      `${data}/server/db`,
      `${data}/server/tls`,
      `${data}/server/cred`,
      `${data}/server/token`,
      `${data}/agent/server-ca.crt`,
      `${data}/agent/client-kubelet.crt`,
    ],
    // A data-dir of the user's choice may hold other things, so only the folders that k3s makes in it go.
    remove: [
      ...["agent", "server", "data"].map((name) => `${data}/${name}`),
      `${DEFAULT_DATA_DIR}/data`,
      kubeconfigFile(config),
      "/etc/rancher/node/password",
      "/var/lib/kubelet",
      "/var/lib/cni",
      "/run/k3s",
      "/run/flannel",
    ],
    removeIfEmpty: [
      `${configFile}.d`,
      CONFIG_DIR,
      "/etc/rancher/node",
      "/etc/rancher",
      DEFAULT_DATA_DIR,
      "/var/lib/rancher",
    ],
    shimPath: `${data}/data/`,
    interfaces: ["cni0", "flannel.1", "flannel-v6.1", "flannel-wg", "flannel-wg-v6", "kube-ipvs0"],
  };
}

// KillMode=process keeps pods running through a restart. Delegate=yes leaves the cgroups below to containerd.
const unit = (
  role: Role,
): string => `# Written by pulumi-kubewright. Put changes in a drop-in: systemctl edit ${UNITS[role]}
[Unit]
Description=k3s ${role}
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
EnvironmentFile=-/etc/default/%N
EnvironmentFile=-/etc/sysconfig/%N
ExecStartPre=-/sbin/modprobe -a br_netfilter overlay
ExecStart=${BINARY} ${role}
Restart=always
RestartSec=5s
TimeoutStartSec=0
KillMode=process
Delegate=yes
TasksMax=infinity
LimitNOFILE=1048576
LimitNPROC=infinity
LimitCORE=infinity

[Install]
WantedBy=multi-user.target
`;

function config(node: Node, token: string | undefined): Config {
  const { survey } = node;
  const external = flagOf(node.config, "kubelet-arg", "cloud-provider") === "external";
  let given =
    external && survey.providerId
      ? appended(node.config, "kubelet-arg", `provider-id=${survey.providerId}`)
      : node.config;
  if (token !== undefined)
    given = appended(given, "tls-san", ...node.certificateNames, survey.reachedAt ?? survey.address);
  return {
    ...(node.privateAddress === undefined ? {} : { "node-ip": node.privateAddress }),
    // Flannel uses the default route's interface, whatever node-ip says.
    ...(survey.interface === undefined ? {} : { "flannel-iface": survey.interface }),
    ...(survey.selinux ? { selinux: true } : {}),
    ...given,
    "node-name": survey.nodeName,
    ...(token === undefined ? {} : { token, "agent-token": agentToken(token) }),
  };
}

const TOKEN_ADVICE = "Use the control plane's `token`.";
const JOIN_ADVICE = "Founding and joining follow from `machines`.";
const ETCD_ADVICE = "Every server runs embedded etcd, the API server and a kubelet.";

export const k3s: Distribution = {
  title: "k3s",
  versionSuffix: "+k3s",
  defaultChannel: "stable",
  channelUrl: (channel, mirror) => `${mirror ?? "https://update.k3s.io/v1-release"}/channels/${channel}`,
  release(version, architecture, mirror) {
    const base = `${mirror ?? "https://github.com/k3s-io/k3s/releases/download"}/${encodeURIComponent(version)}`;
    const { binary, suffix } = ARTIFACTS[architecture];
    const images = `k3s-airgap-images-${suffix}.tar.zst`;
    return {
      checksumsUrl: `${base}/sha256sum-${suffix}.txt`,
      binary: { name: binary, url: `${base}/${binary}` },
      images: { name: images, url: `${base}/${images}` },
    };
  },

  layout,
  unit,
  config,
  joinConfig: (node, entry) => ({
    ...(entry.kind === "found" ? { "cluster-init": true } : { server: entry.url, token: entry.token }),
    // Taints given here hold from the node's first moment. Later changes go through the API.
    ...(node.taints.length === 0 ? {} : { "node-taint+": node.taints }),
  }),
  // Switching the built-in controller off also drops the kubelet's flag, and servicelb is part of that controller.
  withExternalController(config, role) {
    const waiting = appended(config, "kubelet-arg", "cloud-provider=external");
    return role === "agent"
      ? waiting
      : { ...appended(waiting, "disable", "servicelb"), "disable-cloud-controller": true };
  },
  traits(config) {
    const backend = lastOf(config, "flannel-backend") ?? CLUSTER_DEFAULTS["flannel-backend"];
    const ranges = (key: "cluster-cidr" | "service-cidr"): string[] =>
      itemsOf(config, key).length > 0 ? itemsOf(config, key) : [CLUSTER_DEFAULTS[key]];
    const tunnel = { vxlan: ["vxlan"], "wireguard-native": ["wireguard"] }[backend] ?? [];
    return {
      apiPort: apiPort(config),
      joinPort: apiPort(config),
      podCidrs: ranges("cluster-cidr"),
      serviceCidrs: ranges("service-cidr"),
      hasNetwork: backend !== "none",
      hasOwnController: !isOn(config, "disable-cloud-controller"),
      modules: ["overlay", "br_netfilter", ...tunnel],
    };
  },
  reservedKeys: {
    token: TOKEN_ADVICE,
    "token-file": TOKEN_ADVICE,
    "agent-token": TOKEN_ADVICE,
    "agent-token-file": TOKEN_ADVICE,
    server: JOIN_ADVICE,
    "cluster-init": JOIN_ADVICE,
    "cluster-reset": "In a config file it would reset the cluster at every start.",
    "cluster-reset-restore-path": "In a config file it would restore the snapshot at every start.",
    "node-name": "Use the machine's `name`.",
    "with-node-id": "Use the machine's `name`.",
    "datastore-endpoint": ETCD_ADVICE,
    "disable-etcd": ETCD_ADVICE,
    "disable-apiserver": ETCD_ADVICE,
    "disable-agent": ETCD_ADVICE,
    config: "The file is always /etc/rancher/k3s/config.yaml.",
  },
  fixedKeys: { "data-dir": DEFAULT_DATA_DIR },
  clusterKeys: CLUSTER_DEFAULTS,

  ports: (role, config) => [
    // A server's own API server listens one above the public port. An agent has its load balancer there.
    role === "server" ? apiPort(config) + 1 : Number(lastOf(config, "lb-server-port") ?? 6444),
    10248,
    10250,
    ...(role === "server"
      ? [apiPort(config), 2379, 2380, 10257, ...(isOn(config, "disable-scheduler") ? [] : [10259])]
      : []),
  ],
  memoryMiB: { server: 2048, agent: 512 },
  selinuxPolicy: { file: "k3s.pp", package: "k3s-selinux" },

  kubectl: [BINARY, "kubectl"],
  kubeconfigFile,
  tokenFile: (role, config) => `${dataDir(config)}/server/${role === "server" ? "token" : "agent-token"}`,
  agentToken,
  nodePasswordSecret: (nodeName) => `${nodeName}.node-password.k3s`,
  etcdRemoval: { request: "etcd.k3s.cattle.io/remove", done: "etcd.k3s.cattle.io/removed-node-name" },
  hopeless: /Node password rejected|token CA hash does not match/,
  awaitsController: /Network policy controller waiting for removal of \S+uninitialized taint/,
};
