// How RKE2 changes k3s's flags, after pkg/cli/cmds upstream.
const words = (text) => text.split(/\s+/);
const components = words(
  "kube-apiserver kube-scheduler kube-controller-manager kube-proxy etcd cloud-controller-manager",
);

export const dropped = words(`https-listen-port supervisor-port apiserver-port apiserver-bind-address advertise-port
  cluster-init flannel-backend flannel-iface flannel-conf flannel-cni-conf flannel-ipv6-masq flannel-external-ip vpn-auth
  vpn-auth-file kube-controller-arg kube-cloud-controller-arg kine-tls default-local-storage-path disable-network-policy
  disable-helm-controller docker image-service-endpoint rootless prefer-bundled-bin disable-apiserver-lb`);

const shared = [
  ...[...components, "pause", "runtime"].map((name) => [`${name}-image`, "string"]),
  ...components.flatMap((name) => ["mount", "env"].map((kind) => [`${name}-extra-${kind}`, "list"])),
  ...words("resource-requests resource-limits probe-configuration").map((name) => [`control-plane-${name}`, "list"]),
  ...words(`kubelet-path cloud-provider-name cloud-provider-config profile audit-policy-file
    pod-security-admission-config-file system-default-registry`).map((name) => [name, "string"]),
  ["node-name-from-cloud-provider-metadata", "boolean"],
];

export const added = {
  server: [...shared, ["cni", "list"], ["ingress-controller", "list"], ["enable-servicelb", "boolean"]],
  agent: shared,
};
