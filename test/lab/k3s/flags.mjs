// The flags of `k3s server` and `k3s agent`, after pkg/cli/cmds upstream.
import { isRke2, variable } from "./program.mjs";
import { added, dropped } from "./rke2/flags.mjs";

export const typed = (type, names) => Object.fromEntries(names.split(/\s+/).map((name) => [name, type]));

const shared = {
  ...typed(
    "string",
    `config vmodule log token token-file server data-dir node-name image-credential-provider-bin-dir
     image-credential-provider-config container-runtime-endpoint default-runtime image-service-endpoint pause-image
     snapshotter private-registry bind-address resolv-conf flannel-iface flannel-conf flannel-cni-conf vpn-auth
     vpn-auth-file`,
  ),
  ...typed("integer", "v lb-server-port"),
  ...typed(
    "boolean",
    `debug alsologtostderr with-node-id selinux protect-kernel-defaults disable-default-registry-endpoint
     nonroot-devices enable-pprof rootless prefer-bundled-bin docker`,
  ),
  ...typed(
    "list",
    `node-label node-taint airgap-extra-registry node-ip node-external-ip node-internal-dns node-external-dns
     kubelet-arg kube-proxy-arg`,
  ),
};

const serverOnly = {
  ...typed(
    "string",
    `advertise-address apiserver-bind-address service-node-port-range cluster-domain flannel-backend
     egress-selector-mode servicelb-namespace write-kubeconfig write-kubeconfig-mode write-kubeconfig-group
     helm-job-image agent-token agent-token-file cluster-reset-restore-path datastore-endpoint datastore-cafile
     datastore-certfile datastore-keyfile etcd-snapshot-name etcd-snapshot-schedule-cron etcd-snapshot-dir
     etcd-snapshot-reconcile-interval etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-access-key etcd-s3-secret-key
     etcd-s3-session-token etcd-s3-bucket etcd-s3-bucket-lookup-type etcd-s3-region etcd-s3-folder etcd-s3-proxy
     etcd-s3-config-secret etcd-s3-timeout default-local-storage-path system-default-registry
     secrets-encryption-provider`,
  ),
  ...typed(
    "integer",
    "https-listen-port supervisor-port apiserver-port advertise-port etcd-snapshot-retention etcd-s3-retention",
  ),
  ...typed(
    "boolean",
    `tls-san-security flannel-ipv6-masq flannel-external-ip cluster-init cluster-reset kine-tls etcd-expose-metrics
     etcd-disable-snapshots etcd-snapshot-compress etcd-s3 etcd-s3-skip-ssl-verify etcd-s3-insecure disable-scheduler
     disable-cloud-controller disable-kube-proxy disable-network-policy disable-helm-controller disable-apiserver
     disable-controller-manager disable-etcd disable-agent embedded-registry supervisor-metrics secrets-encryption`,
  ),
  ...typed(
    "list",
    `tls-san cluster-cidr service-cidr cluster-dns disable kube-apiserver-arg etcd-arg kube-controller-manager-arg
     kube-controller-arg kube-scheduler-arg kube-cloud-controller-manager-arg kube-cloud-controller-arg`,
  ),
};

const ofK3s = {
  server: { ...shared, ...serverOnly },
  agent: { ...shared, "disable-apiserver-lb": "boolean" },
};

const ofRke2 = (command) =>
  Object.fromEntries([...Object.entries(ofK3s[command]).filter(([key]) => !dropped.includes(key)), ...added[command]]);

export const flags = isRke2 ? { server: ofRke2("server"), agent: ofRke2("agent") } : ofK3s;

export const shortFlags = {
  c: "config",
  d: "data-dir",
  i: "node-ip",
  l: "log",
  o: "write-kubeconfig",
  s: "server",
  t: "token",
};

export const environmentFlags = {
  [variable("TOKEN")]: "token",
  [variable("TOKEN_FILE")]: "token-file",
  [variable("AGENT_TOKEN")]: "agent-token",
  [variable("AGENT_TOKEN_FILE")]: "agent-token-file",
  [variable("URL")]: "server",
  [variable("NODE_NAME")]: "node-name",
  [variable("CLUSTER_INIT")]: "cluster-init",
  [variable("CLUSTER_RESET")]: "cluster-reset",
  [variable("DATA_DIR")]: "data-dir",
  [variable("KUBECONFIG_MODE")]: "write-kubeconfig-mode",
  [variable("KUBECONFIG_OUTPUT")]: "write-kubeconfig",
  [variable("CNI")]: "cni",
  [variable("CIS_PROFILE")]: "profile",
  [variable("CLOUD_PROVIDER_NAME")]: "cloud-provider-name",
  AWS_ACCESS_KEY_ID: "etcd-s3-access-key",
  AWS_SECRET_ACCESS_KEY: "etcd-s3-secret-key",
  AWS_SESSION_TOKEN: "etcd-s3-session-token",
};
