import * as command from "@pulumi/command";
import { ControlPlane } from "pulumi-kubewright";

const controlPlane = new ControlPlane("home", { distribution: "k3s", machines: [{ host: "pi-1" }] });

new command.remote.Command("after-join", { connection: controlPlane.nodes[0].connection, create: "uptime" });
