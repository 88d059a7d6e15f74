import type { ControllerContext } from "../../components/cloud";
import { account, environment, rule, workload } from "../workload";
import { loginEnvironment, NAMESPACE } from "./secret";

const DRIVER = "csi.hetzner.cloud";
const CONTROLLER = "hcloud-csi-controller";
const PLUGIN_DIR = `/var/lib/kubelet/plugins/${DRIVER}`;
const READ = ["get", "list", "watch"];

const socket = { name: "socket", mountPath: "/run/csi" };

const sidecar = (image: string, args: string[] = [], mounts: object[] = []): object => ({
  name: image.split(":")[0],
  image: `registry.k8s.io/sig-storage/${image}`,
  args,
  volumeMounts: [socket, ...mounts],
});

const driver = (minor: number, mode: string, env: object[], mounts: object[]): object => ({
  name: "hcloud-csi-driver",
  image: `docker.io/hetznercloud/hcloud-csi-driver:${minor <= 32 ? "v2.20.2" : "v2.22.1"}`,
  args: [mode],
  env: [...environment({ CSI_ENDPOINT: "unix:///run/csi/socket" }), ...env],
  volumeMounts: [socket, ...mounts],
  livenessProbe: {
    httpGet: { path: "/healthz", port: 9808 },
    initialDelaySeconds: 10,
    timeoutSeconds: 3,
    failureThreshold: 5,
  },
});

const hostPath = (name: string, path: string, type = "Directory"): object => ({ name, hostPath: { path, type } });

export function renderCsi({ minor, scheduling }: ControllerContext, secret: object): object[] {
  const liveness = sidecar("livenessprobe:v2.18.0");
  const nodeName = { name: "KUBE_NODE_NAME", valueFrom: { fieldRef: { fieldPath: "spec.nodeName" } } };
  return [
    {
      apiVersion: "storage.k8s.io/v1",
      kind: "CSIDriver",
      metadata: { name: DRIVER },
      spec: {
        attachRequired: true,
        podInfoOnMount: true,
        fsGroupPolicy: "File",
        seLinuxMount: true,
        volumeLifecycleModes: ["Persistent"],
      },
    },
    {
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      // k3s's local-path is a default too. Of several, Kubernetes takes the newest.
      metadata: { name: "hcloud-volumes", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
      provisioner: DRIVER,
      volumeBindingMode: "WaitForFirstConsumer",
      allowVolumeExpansion: true,
    },
    ...account(CONTROLLER, NAMESPACE, [
      rule("", ["persistentvolumes"], [...READ, "create", "update", "patch", "delete"]),
      rule("", ["persistentvolumeclaims", "persistentvolumeclaims/status"], [...READ, "update", "patch"]),
      rule("", ["events"], [...READ, "create", "update", "patch"]),
      rule("", ["nodes", "pods"], READ),
      rule("storage.k8s.io", ["csinodes", "storageclasses", "volumeattributesclasses"], READ),
      rule("storage.k8s.io", ["volumeattachments", "volumeattachments/status"], [...READ, "update", "patch"]),
      rule("snapshot.storage.k8s.io", ["volumesnapshots", "volumesnapshotcontents"], ["get", "list"]),
    ]),
    workload({
      kind: "Deployment",
      name: CONTROLLER,
      namespace: NAMESPACE,
      reads: secret,
      pod: {
        // It holds the token, so it stays where the cloud controller is.
        ...scheduling,
        serviceAccountName: CONTROLLER,
        securityContext: { fsGroup: 1001 },
        containers: [
          driver(minor, "-controller", [nodeName, ...loginEnvironment], []),
          sidecar("csi-attacher:v4.11.0", ["--default-fstype=ext4"]),
          sidecar("csi-provisioner:v6.2.0", [
            "--default-fstype=ext4",
            "--feature-gates=Topology=true",
            "--strict-topology",
            "--extra-create-metadata",
          ]),
          sidecar("csi-resizer:v2.1.0"),
          liveness,
        ],
        volumes: [{ name: socket.name, emptyDir: {} }],
      },
    }),
    workload({
      kind: "DaemonSet",
      name: "hcloud-csi-node",
      namespace: NAMESPACE,
      pod: {
        tolerations: [{ operator: "Exists" }],
        automountServiceAccountToken: false,
        containers: [
          {
            ...driver(
              minor,
              "-node",
              [],
              [
                { name: "kubelet", mountPath: "/var/lib/kubelet", mountPropagation: "Bidirectional" },
                { name: "devices", mountPath: "/dev" },
              ],
            ),
            securityContext: { privileged: true },
          },
          sidecar(
            "csi-node-driver-registrar:v2.16.0",
            [`--kubelet-registration-path=${PLUGIN_DIR}/socket`],
            [{ name: "registry", mountPath: "/registration" }],
          ),
          liveness,
        ],
        volumes: [
          hostPath(socket.name, PLUGIN_DIR, "DirectoryOrCreate"),
          hostPath("kubelet", "/var/lib/kubelet"),
          hostPath("registry", "/var/lib/kubelet/plugins_registry"),
          hostPath("devices", "/dev"),
        ],
      },
    }),
  ];
}
