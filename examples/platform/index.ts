// Set it up as ../README.md says, and then:
//
// pulumi config set servers '["node-1", "node-2", "node-3"]'
// pulumi config set workers '["node-4", "node-5"]'
// pulumi config set apiAddress 192.168.178.200
// pulumi config set issuerUrl https://id.example.com
// pulumi config set registry registry.example.com
// pulumi config set --secret registryPassword
// pulumi up
import * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { StandardCluster } from "./standard-cluster";

const config = new pulumi.Config();
const machines = (key: string) => config.requireObject<string[]>(key).map((host) => ({ host }));
const distribution = config.get<"k3s" | "rke2">("distribution") ?? "rke2";

const cluster = new StandardCluster("shop", {
  distribution,
  version: config.get("version") ?? (distribution === "k3s" ? "v1.34.3+k3s1" : "v1.34.3+rke2r1"),
  mirror: config.get("mirror"),
  servers: machines("servers"),
  workers: machines("workers"),
  apiAddress: config.require("apiAddress"),
  issuerUrl: config.require("issuerUrl"),
  registry: { host: config.require("registry"), username: "nodes", password: config.requireSecret("registryPassword") },
});

// The kubeconfig changes when its certificate is renewed. With an identifier, that replaces nothing in the cluster.
const provider = new kubernetes.Provider("shop", { kubeconfig: cluster.kubeconfig, clusterIdentifier: "shop" });
new kubernetes.core.v1.Namespace("checkout", { metadata: { name: "checkout" } }, { provider });

export const kubeconfig = cluster.kubeconfig;
