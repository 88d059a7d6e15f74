// Set it up as ../README.md says, and then:
//
// pulumi config set servers '["pi-1", "pi-2", "pi-3"]'
// pulumi config set workers '["pi-4", { "host": "pi-5", "user": "ubuntu" }]'
// pulumi config set user pi
// pulumi up
import * as pulumi from "@pulumi/pulumi";
import { ControlPlane, MachineArgs, WorkerPool } from "pulumi-kubewright";

const config = new pulumi.Config();

/** Each item is a host, or a whole machine. */
const machinesOf = (items: (string | MachineArgs)[]): MachineArgs[] =>
  items.map((item) => (typeof item === "string" ? { host: item } : item));

const controlPlane = new ControlPlane(config.get("name") ?? "home", {
  distribution: config.get<"k3s" | "rke2">("distribution") ?? "k3s",
  version: config.get("version"),
  mirror: config.get("mirror"),
  deletionProtection: config.getBoolean("deletionProtection"),
  endpoint: config.get("endpoint"),
  ssh: {
    user: config.get("user"),
    privateKey: config.getSecret("privateKey"),
    password: config.getSecret("password"),
  },
  machines: machinesOf(config.requireObject("servers")),
});

const workers = new WorkerPool("general", {
  controlPlane,
  machines: machinesOf(config.getObject("workers") ?? []),
});

export const kubeconfig = controlPlane.kubeconfig;
export const endpoint = controlPlane.endpoint;
export const serverNames = controlPlane.nodes.apply((nodes) => nodes.map((node) => node.name));
export const workerNames = workers.nodes.apply((nodes) => nodes.map((node) => node.name));
