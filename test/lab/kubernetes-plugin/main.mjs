#!/usr/bin/env node
// Stands in for pulumi-resource-kubernetes. It has only Namespace, and tries each request once, with its kubeconfig.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serveProvider } from "../cloud/plugin/bridge.mjs";
import { output } from "../cloud/plugin/fields.mjs";

const configure =
  ({ kubeconfig }) =>
  (args, object) => {
    const folder = mkdtempSync(join(tmpdir(), "kubeconfig-"));
    try {
      writeFileSync(join(folder, "config"), kubeconfig);
      const options = { input: JSON.stringify(object ?? {}), encoding: "utf8", stdio: "pipe", timeout: 30_000 };
      return execFileSync("kubectl", ["--kubeconfig", join(folder, "config"), ...args], options);
    } finally {
      rmSync(folder, { recursive: true });
    }
  };

const Namespace = {
  fields: { apiVersion: {}, kind: {}, metadata: { required: true }, spec: {}, status: output },
  create(kubectl, { apiVersion, kind, metadata, spec }) {
    kubectl(["create", "-f", "-"], { apiVersion, kind, metadata, spec });
    return metadata.name;
  },
  read: (kubectl, name) => ({ status: JSON.parse(kubectl(["get", "namespace", name, "-o", "json"])).status }),
  delete: async (kubectl, name) => kubectl(["delete", "namespace", name, "--wait=false"]),
};

serveProvider({ name: "kubernetes", resources: { Namespace }, configure, isNotFound: () => false });
