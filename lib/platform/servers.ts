import { toYaml } from "../distributions/config";
import { dataDirOf } from "../distributions/lineage";
import type { ApiServer, Audit, Oidc, PodSecurity } from "../spec/api-server";
import type { Authorities } from "../spec/authorities";
import type { Datastore } from "../spec/datastore";
import { componentName } from "../spec/network";
import type { ClusterOptions } from "../spec/platform";
import type { Config, DistributionName } from "../spec/pool";
import type { HostFile } from "../spec/supply";
import { dialects, folderOf } from "./dialect";
import { pairList, pairs, type Part } from "./part";

/** One of our own files, where there is something to put in it. */
export const ownFile = (distribution: DistributionName, name: string, content: string | undefined): HostFile[] =>
  content === undefined ? [] : [{ path: `${folderOf(distribution)}/${name}`, mode: "600", content }];

const DEFAULT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", nonResourceURLs: ["/healthz*", "/livez*", "/readyz*"] },
    {
      level: "None",
      resources: [
        { group: "coordination.k8s.io", resources: ["leases"] },
        { group: "", resources: ["events"] },
        { group: "events.k8s.io", resources: ["events"] },
      ],
    },
    { level: "Metadata" },
  ],
};

function auditParts(name: DistributionName, audit: Audit, config: Config): Part[] {
  const option = "apiServer.audit";
  const files = ownFile(name, "audit-policy.yaml", toYaml(audit.policy ?? DEFAULT_POLICY));
  const log = pairs({
    "audit-log-path": audit.path ?? `${dataDirOf(name, config)}/server/logs/audit.log`,
    "audit-log-maxage": audit.maxAgeDays ?? 30,
    "audit-log-maxbackup": audit.maxBackups ?? 10,
    "audit-log-maxsize": audit.maxSizeMiB ?? 100,
  });
  return [
    ...files.map(({ path }) => ({ option, files, ...dialects[name].auditPolicy(path) })),
    { option, flags: { "kube-apiserver-arg": log } },
  ];
}

function oidcPart(name: DistributionName, oidc: Oidc): Part {
  const files = ownFile(name, "oidc-ca.crt", oidc.caCert);
  const flags = pairs({
    "oidc-issuer-url": oidc.issuerUrl,
    "oidc-client-id": oidc.clientId,
    "oidc-username-claim": oidc.usernameClaim,
    "oidc-username-prefix": oidc.usernamePrefix,
    "oidc-groups-claim": oidc.groupsClaim,
    "oidc-groups-prefix": oidc.groupsPrefix,
    "oidc-ca-file": files[0]?.path,
  });
  const claims = pairs(oidc.requiredClaims).map((claim) => `oidc-required-claim=${claim}`);
  return { option: "apiServer.oidc", files, flags: { "kube-apiserver-arg": [...flags, ...claims] } };
}

const SYSTEM_NAMESPACES = ["kube-system", "tigera-operator", "calico-system", "calico-apiserver"];

function podSecurityParts(
  name: DistributionName,
  { enforce, audit, warn, exemptNamespaces = [] }: PodSecurity,
): Part[] {
  const configuration = {
    apiVersion: "pod-security.admission.config.k8s.io/v1",
    kind: "PodSecurityConfiguration",
    defaults: { enforce, audit: audit ?? enforce, warn: warn ?? enforce },
    exemptions: { namespaces: [...new Set([...SYSTEM_NAMESPACES, ...exemptNamespaces])].sort() },
  };
  const admission = {
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "AdmissionConfiguration",
    plugins: [{ name: "PodSecurity", configuration }],
  };
  const files = ownFile(name, "admission.yaml", toYaml(admission));
  return files.map(({ path }) => ({ option: "apiServer.podSecurity", files, ...dialects[name].admission(path) }));
}

function apiServerParts(name: DistributionName, apiServer: ApiServer, config: Config): Part[] {
  const { audit, oidc, podSecurity, secretsEncryption, featureGates, extraArgs } = apiServer;
  const gates = pairs({ "feature-gates": pairList(featureGates) });
  // With a plus the distribution adds to its own list, which has NodeRestriction.
  const extra = pairs(extraArgs).map((flag) =>
    flag.replace(/^enable-admission-plugins=/, "enable-admission-plugins+="),
  );
  return [
    ...(audit ? auditParts(name, audit, config) : []),
    ...(oidc ? [oidcPart(name, oidc)] : []),
    ...(podSecurity ? podSecurityParts(name, podSecurity) : []),
    ...(secretsEncryption === undefined
      ? []
      : [{ option: "apiServer.secretsEncryption", ...dialects[name].encryption?.(secretsEncryption) }]),
    {
      option: "apiServer.featureGates",
      flags: { "kube-apiserver-arg": gates, "kube-controller-manager-arg": gates, "kube-scheduler-arg": gates },
    },
    { option: "apiServer.extraArgs", flags: { "kube-apiserver-arg": extra } },
  ];
}

function datastorePart(name: DistributionName, { endpoint, caCert, clientCert, clientKey }: Datastore): Part {
  const [ca] = ownFile(name, "datastore-ca.crt", caCert);
  const [cert] = ownFile(name, "datastore-client.crt", clientCert);
  const [key] = ownFile(name, "datastore-client.key", clientKey);
  return {
    option: "datastore",
    keys: {
      "datastore-endpoint": endpoint,
      "datastore-cafile": ca?.path,
      "datastore-certfile": cert?.path,
      "datastore-keyfile": key?.path,
    },
    files: [ca, cert, key].filter((file) => file !== undefined),
  };
}

/** What a control plane's options stand for on a server that has this raw config. */
export function serverParts(name: DistributionName, options: ClusterOptions, config: Config): Part[] {
  const { network = {}, apiServer = {}, components = {}, datastore, ingress } = options;
  const dialect = dialects[name];
  return [
    { option: "network.podCidrs", keys: { "cluster-cidr": network.podCidrs?.join() } },
    { option: "network.serviceCidrs", keys: { "service-cidr": network.serviceCidrs?.join() } },
    { option: "network.clusterDomain", keys: { "cluster-domain": network.clusterDomain } },
    { option: "network.nodePortRange", keys: { "service-node-port-range": network.nodePortRange } },
    {
      option: "network.nodePrefixLength",
      flags: { "kube-controller-manager-arg": pairs({ "node-cidr-mask-size-ipv4": network.nodePrefixLength }) },
    },
    ...(network.cni ? [{ option: "network.cni", ...dialect.cni[network.cni] }] : []),
    ...apiServerParts(name, apiServer, config),
    ...(datastore ? [datastorePart(name, datastore)] : []),
    ...componentName.options.flatMap((component) => {
      const on = components[component];
      return on === undefined ? [] : [{ option: `components.${component}`, ...dialect.components[component]?.(on) }];
    }),
    ...(ingress ? [{ option: "ingress.controller", ...dialect.ingress[ingress.controller] }] : []),
  ];
}

/** The distribution generates each CA whose files it does not find. */
export function authorityFiles(name: DistributionName, given: Authorities = {}, config: Config): HostFile[] {
  const byStem = {
    "server-ca": given.server,
    "client-ca": given.client,
    "request-header-ca": given.requestHeader,
    "etcd/server-ca": given.etcdServer,
    "etcd/peer-ca": given.etcdPeer,
  };
  return Object.entries(byStem).flatMap(([stem, authority]) => {
    const path = `${dataDirOf(name, config)}/server/tls/${stem}`;
    return authority === undefined
      ? []
      : [
          { path: `${path}.crt`, mode: "644", content: authority.cert },
          { path: `${path}.key`, mode: "600", content: authority.key },
        ];
  });
}
