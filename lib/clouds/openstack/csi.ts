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
import { account, workload } from "../workload";
import { imageOf } from "./controller";
import { CONFIG_FLAG, configMount, configVolume, NAMESPACE } from "./secret";

const DRIVER = "cinder.csi.openstack.org";
const PROGRAM = "cinder-csi-plugin";
const CONTROLLER = "cinder-csi-controller";
/** Cinder takes longer than the sidecars' default to make and attach a volume. */
const PATIENCE = "--timeout=3m";

export function renderCsi(context: ControllerContext, secret: object, cluster: string): object[] {
  const driver = (flags: string[], mounts: object[]): object => ({
    name: PROGRAM,
    image: imageOf(PROGRAM, context),
    args: [`/bin/${PROGRAM}`, `--endpoint=${CSI_ENDPOINT}`, ...flags],
    volumeMounts: [socket, ...mounts],
    livenessProbe,
  });
  return [
    {
      apiVersion: "storage.k8s.io/v1",
      kind: "CSIDriver",
      metadata: { name: DRIVER },
      spec: { attachRequired: true, podInfoOnMount: true, volumeLifecycleModes: ["Persistent"] },
    },
    defaultStorageClass("cinder", DRIVER),
    ...account(CONTROLLER, NAMESPACE, sidecarRules),
    workload({
      kind: "Deployment",
      name: CONTROLLER,
      namespace: NAMESPACE,
      reads: secret,
      salt: cluster,
      pod: {
        // It holds the credentials, so it stays where the cloud controller is.
        ...context.scheduling,
        serviceAccountName: CONTROLLER,
        containers: [
          driver([CONFIG_FLAG, `--cluster=${cluster}`, "--provide-node-service=false"], [configMount]),
          sidecar(SIDECARS.attacher, [PATIENCE, "--default-fstype=ext4"]),
          sidecar(SIDECARS.provisioner, [PATIENCE, "--default-fstype=ext4", "--extra-create-metadata"]),
          sidecar(SIDECARS.resizer, [PATIENCE, "--handle-volume-inuse-error=false"]),
          sidecar(SIDECARS.liveness),
        ],
        volumes: [{ name: socket.name, emptyDir: {} }, configVolume],
      },
    }),
    nodePlugin("cinder-csi-node", NAMESPACE, DRIVER, (mounts) =>
      driver(["--provide-controller-service=false"], mounts),
    ),
  ];
}
