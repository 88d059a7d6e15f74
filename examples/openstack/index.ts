// Set it up as ../README.md says, and then:
//
// source openrc.sh, or export OS_CLOUD
// pulumi config set flavor m1.medium
// pulumi config set image debian-12
// openstack application credential create prod
// pulumi config set controllerCredentialId ID
// pulumi config set --secret controllerCredentialSecret
// pulumi up
import * as pulumi from "@pulumi/pulumi";
import { CloudControllerManager, ControlPlane, WorkerPool } from "pulumi-kubewright";
import { OpenStackCloud } from "pulumi-kubewright/openstack";

const config = new pulumi.Config();
const vm = { flavor: config.require("flavor"), image: config.require("image") };

// Your own login makes the VMs. The controller gets one of its own, so that yours stays out of the cluster.
const cloud = new OpenStackCloud("prod", {
  controllerCredentials: {
    username: config.get("controllerUser"),
    password: config.getSecret("controllerPassword"),
    applicationCredentialId: config.get("controllerCredentialId"),
    applicationCredentialSecret: config.getSecret("controllerCredentialSecret"),
  },
});

// Only these have floating IPs. They take the web's traffic, and SSH to the others goes through the first.
const edge = cloud.machines({ ...vm, count: config.getNumber("edges") ?? 2, openPorts: [80, 443] });

const ingressOnTheEdge = {
  apiVersion: "helm.cattle.io/v1",
  kind: "HelmChartConfig",
  metadata: { name: "rke2-traefik", namespace: "kube-system" },
  spec: {
    valuesContent: JSON.stringify({
      nodeSelector: { pool: "edge" },
      tolerations: [{ key: "dedicated", value: "edge", effect: "NoSchedule" }],
    }),
  },
};

const controlPlane = new ControlPlane("prod", {
  distribution: "rke2",
  version: config.get("version"),
  mirror: config.get("mirror"),
  deletionProtection: config.getBoolean("deletionProtection"),
  cloudControllerManager: new CloudControllerManager("prod", { cloud }),
  machines: cloud.machines({ ...vm, count: config.getNumber("masters") ?? 3, bastion: edge }),
  labels: { pool: "master" },
  config: { "ingress-controller": "traefik" },
  manifests: [ingressOnTheEdge],
});

const edgePool = new WorkerPool("edge", {
  controlPlane,
  machines: edge,
  labels: { pool: "edge" },
  taints: ["dedicated=edge:NoSchedule"],
});

new WorkerPool("worker", {
  controlPlane,
  machines: cloud.machines({ ...vm, count: config.getNumber("workers") ?? 2, bastion: edge }),
  labels: { pool: "worker" },
});

export const kubeconfig = controlPlane.kubeconfig;
export const endpoint = controlPlane.endpoint;
export const ingressAddresses = edgePool.nodes.apply((nodes) => nodes.map(({ address }) => address));
