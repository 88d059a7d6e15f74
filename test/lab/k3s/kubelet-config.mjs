// The kubelet's folder of drop-ins, after pkg/daemons/agent upstream.
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync } from "node:fs";
import { parse, stringify } from "yaml";
import { childEnvironment, toolPath } from "./children.mjs";
import { read, write } from "./files.mjs";
import { kubeletLog } from "./log.mjs";
import { program } from "./program.mjs";

export const dropInFolder = (config) => `${config["data-dir"]}/agent/etc/kubelet.conf.d`;
const defaultsFile = `00-${program}-defaults.conf`;

const defaults = (critical) => ({
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  clusterDNS: critical["cluster-dns"].split(","),
  clusterDomain: critical["cluster-domain"],
  evictionHard: { "imagefs.available": "5%", "nodefs.available": "5%" },
  evictionMinimumReclaim: { "imagefs.available": "10%", "nodefs.available": "10%" },
  failSwapOn: false,
  serializeImagePulls: false,
});

/** Returns the `kubelet-arg` items that stay flags. As upstream, an item without `=` swallows the next one. */
export function placeDropIns(config, critical) {
  const folder = dropInFolder(config);
  write(`${folder}/${defaultsFile}`, stringify(defaults(critical)));
  const copies = { config: "10-cli-config.conf", "config-dir": "20-cli-config-dir" };
  const items = [...config["kubelet-arg"]];
  const kept = [];
  while (items.length > 0) {
    const item = items.shift();
    const [, key, value = items.shift()] = item.match(/^(?:--)?([^=]*)(?:=(.*))?$/s);
    if (!Object.hasOwn(copies, key)) kept.push(item);
    else if (!value) throw new Error(`value required for kubelet-arg --${key}`);
    else if (!value.startsWith(folder)) cpSync(value, `${folder}/${copies[key]}`, { recursive: true });
  }
  return kept;
}

/** The drop-ins other than the distribution's own, in the kubelet's order. */
export const addedDropIns = (config) =>
  readdirSync(dropInFolder(config), { recursive: true })
    .filter((name) => name.endsWith(".conf") && name !== defaultsFile)
    .sort()
    .map((name) => `${dropInFolder(config)}/${name}`);

export const configuredValue = (config, key) =>
  addedDropIns(config)
    .map((file) => parse(read(file))?.[key])
    .findLast((value) => value !== undefined);

const stopHere = "/nonexistent/judged";

/**
 * The real kubelet parses its flags, merges the drop-ins and validates the result. Its next step is to read its client
 * CA, which is missing, so it ends before it has written or started anything. Returns its reason if it ended earlier.
 */
export function objectionOfRealKubelet(config, args) {
  const files = ["client-ca-file", "tls-cert-file", "tls-private-key-file"].map((flag) => `--${flag}=${stopHere}`);
  const { stderr } = spawnSync(toolPath("kubelet"), [`--config-dir=${dropInFolder(config)}`, ...args, ...files], {
    encoding: "utf8",
    env: childEnvironment,
    timeout: 60_000,
  });
  for (const line of stderr.match(/.*lenient decoding.*\n/g) ?? []) kubeletLog.write(line);
  if (stderr.includes(`unable to load client CA file ${stopHere}`)) return undefined;
  const [, line, lines] = stderr.match(/"command failed" err=(?:"(.*)"$|<\n([^]*)\n >)/m) ?? [];
  const reason = line?.replaceAll('\\"', '"') ?? lines?.replace(/^\t/gm, "") ?? stderr.replace(/^Error: /m, "").trim();
  // After an invalid configuration comes a dump of all of it.
  return reason.replace(/, path: &.*/s, "") || "the kubelet did not answer";
}
