import type { ControllerContext } from "../../components/cloud";
import {
  CSI_ENDPOINT,
  defaultStorageClass,
  livenessProbe,
  nodePlugin,
  sidecar,
  sidecarRules,
  SIDECARS,
  socket,
} from "../csi";
import { account, environment, workload } from "../workload";
import { loginEnvironment, NAMESPACE } from "./secret";

const DRIVER = "csi.hetzner.cloud";
const CONTROLLER = "hcloud-csi-controller";

const driver = (minor: number, mode: string, env: object[], mounts: object[]): object => ({
  name: "hcloud-csi-driver",
  image: `docker.io/hetznercloud/hcloud-csi-driver:${minor <= 32 ? "v2.20.2" : "v2.22.1"}`,
  args: [mode],
  env: [...environment({ CSI_ENDPOINT }), ...env],
  volumeMounts: [socket, ...mounts],
  livenessProbe,
});

export function renderCsi({ minor, scheduling }: ControllerContext, secret: object): object[] {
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
    defaultStorageClass("hcloud-volumes", DRIVER),
    ...account(CONTROLLER, NAMESPACE, sidecarRules),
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
          sidecar(SIDECARS.attacher, ["--default-fstype=ext4"]),
          sidecar(SIDECARS.provisioner, [
            "--default-fstype=ext4",
            "--feature-gates=Topology=true",
            "--strict-topology",
            "--extra-create-metadata",
          ]),
          sidecar(SIDECARS.resizer),
          sidecar(SIDECARS.liveness),
        ],
        volumes: [{ name: socket.name, emptyDir: {} }],
      },
    }),
    nodePlugin("hcloud-csi-node", NAMESPACE, DRIVER, (mounts) => driver(minor, "-node", [], mounts)),
  ];
}
