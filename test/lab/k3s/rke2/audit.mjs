// The API server's flags for `audit-policy-file`, after pkg/executor/staticpod upstream.
import { existsSync } from "node:fs";
import { stringify } from "yaml";
import { write } from "../files.mjs";

/** A policy file that is missing is no error: RKE2 writes one that logs nothing. */
export function auditFlags({ config, folder }) {
  const policy = config["audit-policy-file"] || (config.profile === "cis" && "/etc/rancher/rke2/audit-policy.yaml");
  if (!policy) return {};
  const silent = { apiVersion: "audit.k8s.io/v1", kind: "Policy", rules: [{ level: "None" }] };
  if (!existsSync(policy)) write(policy, stringify(silent));
  return {
    "audit-policy-file": policy,
    "audit-log-path": `${folder}/logs/audit.log`,
    "audit-log-maxage": 30,
    "audit-log-maxbackup": 10,
    "audit-log-maxsize": 100,
  };
}
