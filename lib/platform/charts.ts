import { toYaml } from "../distributions/config";
import type { Chart } from "../spec/addon";
import type { Manifest } from "../spec/kubernetes";
import type { ChartOverride } from "../spec/network";
import { isRecord } from "../spec/parse";
import type { ChartSource } from "./dialect";
import { overlay } from "./part";

const HELM_API = "helm.cattle.io/v1";
const NAMESPACE = "kube-system";

export const isChart = ({ apiVersion, kind }: Pick<Manifest, "apiVersion" | "kind">): boolean =>
  apiVersion === HELM_API && kind === "HelmChart";

export const isBootstrap = ({ spec }: Manifest): boolean => isRecord(spec) && spec.bootstrap === true;

export const isHelmObject = ({ apiVersion }: Pick<Manifest, "apiVersion">): boolean => apiVersion === HELM_API;

/** Helm's job logs in to a registry with Docker's config, and to a repository with a user and a password. */
function loginOf(name: string, { name: chart, username, password }: Chart): { field: string; secret: Manifest }[] {
  if (username === undefined || password === undefined) return [];
  const base64 = (value: string): string => Buffer.from(value).toString("base64");
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: `${name}-chart-login`, namespace: NAMESPACE } };
  const registry = /^oci:\/\/([^/]+)/.exec(chart)?.[1];
  if (registry === undefined) {
    const data = { username: base64(username), password: base64(password) };
    return [{ field: "authSecret", secret: { ...secret, type: "kubernetes.io/basic-auth", data } }];
  }
  const config = JSON.stringify({ auths: { [registry]: { auth: base64(`${username}:${password}`) } } });
  const data = { ".dockerconfigjson": base64(config) };
  return [{ field: "dockerRegistrySecret", secret: { ...secret, type: "kubernetes.io/dockerconfigjson", data } }];
}

/** The objects that have the Helm controller install a chart as the release `name`. */
export function chartObjects(name: string, chart: Chart): Manifest[] {
  const logins = loginOf(name, chart);
  const spec = {
    chart: chart.name,
    repo: chart.repo,
    version: chart.version,
    targetNamespace: chart.namespace ?? "default",
    createNamespace: true,
    valuesContent: chart.values && toYaml(chart.values),
    repoCA: chart.caCert,
    bootstrap: chart.bootstrap,
    ...Object.fromEntries(logins.map(({ field, secret }) => [field, { name: secret.metadata.name }])),
  };
  return [
    ...logins.map(({ secret }) => secret),
    { apiVersion: HELM_API, kind: "HelmChart", metadata: { name, namespace: NAMESPACE }, spec },
  ];
}

/** Installs a chart, or gives values to one that the distribution installs. */
export function systemChart(
  { name, source }: ChartSource,
  ours: Record<string, unknown>,
  { values: given, ...elsewhere }: ChartOverride = {},
  bootstrap?: true,
): Manifest[] {
  const values = overlay(ours, given);
  if (source) return chartObjects(name, { name, ...source, ...elsewhere, values, bootstrap });
  if (Object.keys(values).length === 0) return [];
  const metadata = { name, namespace: NAMESPACE };
  return [{ apiVersion: HELM_API, kind: "HelmChartConfig", metadata, spec: { valuesContent: toYaml(values) } }];
}
