// Set it up as ../README.md says, and then:
//
// pulumi config set --secret token
// pulumi up
import * as pulumi from "@pulumi/pulumi";
import { CloudControllerManager, ControlPlane, WorkerPool } from "pulumi-kubewright";
import { HetznerCloud } from "pulumi-kubewright/hetzner";

const config = new pulumi.Config();

const cloud = new HetznerCloud("prod", { token: config.requireSecret("token"), location: "fsn1" });
const cloudControllerManager = new CloudControllerManager("prod", { cloud });

const controlPlane = new ControlPlane("prod", {
  distribution: "k3s",
  version: config.get("version"),
  mirror: config.get("mirror"),
  deletionProtection: config.getBoolean("deletionProtection"),
  cloudControllerManager,
  machines: cloud.machines({ count: 3, type: "cx23" }),
});

new WorkerPool("general", {
  controlPlane,
  machines: cloud.machines({ count: config.getNumber("workers") ?? 2, type: "cx23" }),
});

new WorkerPool("gpu", {
  controlPlane,
  machines: cloud.machines({ count: 1, type: "cx33" }),
  labels: { pool: "gpu" },
  taints: ["dedicated=gpu:NoSchedule"],
});

export const kubeconfig = controlPlane.kubeconfig;
export const endpoint = controlPlane.endpoint;
