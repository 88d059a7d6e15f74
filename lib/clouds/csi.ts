import { rule, workload } from "./workload";

const READ = ["get", "list", "watch"];

/** The sidecars look for the driver here unless they are told otherwise. */
export const CSI_ENDPOINT = "unix:///run/csi/socket";
export const socket = { name: "socket", mountPath: "/run/csi" };
export const livenessProbe = {
  httpGet: { path: "/healthz", port: 9808 },
  initialDelaySeconds: 10,
  timeoutSeconds: 3,
  failureThreshold: 5,
};

export const sidecar = (image: string, args: string[] = [], mounts: object[] = []): object => ({
  name: image.split(":")[0],
  image: `registry.k8s.io/sig-storage/${image}`,
  args,
  volumeMounts: [socket, ...mounts],
});

export const SIDECARS = {
  attacher: "csi-attacher:v4.11.0",
  provisioner: "csi-provisioner:v6.2.0",
  resizer: "csi-resizer:v2.1.0",
  liveness: "livenessprobe:v2.18.0",
};

export const defaultStorageClass = (name: string, driver: string): object => ({
  apiVersion: "storage.k8s.io/v1",
  kind: "StorageClass",
  // k3s's local-path is a default too. Of several, Kubernetes takes the newest.
  metadata: { name, annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
  provisioner: driver,
  volumeBindingMode: "WaitForFirstConsumer",
  allowVolumeExpansion: true,
});

/** What the attacher, the provisioner and the resizer need. */
export const sidecarRules = [
  rule("", ["persistentvolumes"], [...READ, "create", "update", "patch", "delete"]),
  rule("", ["persistentvolumeclaims", "persistentvolumeclaims/status"], [...READ, "update", "patch"]),
  rule("", ["events"], [...READ, "create", "update", "patch"]),
  rule("", ["nodes", "pods"], READ),
  rule("storage.k8s.io", ["csinodes", "storageclasses", "volumeattributesclasses"], READ),
  rule("storage.k8s.io", ["volumeattachments", "volumeattachments/status"], [...READ, "update", "patch"]),
  rule("snapshot.storage.k8s.io", ["volumesnapshots", "volumesnapshotcontents"], ["get", "list"]),
];

const hostPath = (name: string, path: string, type = "Directory"): object => ({ name, hostPath: { path, type } });

/** The half of a driver that mounts volumes on every node. It holds no credentials. */
export function nodePlugin(
  name: string,
  namespace: string,
  driver: string,
  container: (mounts: object[]) => object,
): object {
  const folder = `/var/lib/kubelet/plugins/${driver}`;
  return workload({
    kind: "DaemonSet",
    name,
    namespace,
    pod: {
      tolerations: [{ operator: "Exists" }],
      automountServiceAccountToken: false,
      containers: [
        {
          ...container([
            { name: "kubelet", mountPath: "/var/lib/kubelet", mountPropagation: "Bidirectional" },
            { name: "devices", mountPath: "/dev" },
          ]),
          securityContext: { privileged: true },
        },
        sidecar(
          "csi-node-driver-registrar:v2.16.0",
          [`--kubelet-registration-path=${folder}/socket`],
          [{ name: "registry", mountPath: "/registration" }],
        ),
        sidecar(SIDECARS.liveness),
      ],
      volumes: [
        hostPath(socket.name, folder, "DirectoryOrCreate"),
        hostPath("kubelet", "/var/lib/kubelet"),
        hostPath("registry", "/var/lib/kubelet/plugins_registry"),
        hostPath("devices", "/dev"),
      ],
    },
  });
}
