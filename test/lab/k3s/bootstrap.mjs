// Decides which cluster a server belongs to, and puts that cluster's secrets on its disk.
import { existsSync, renameSync } from "node:fs";
import { isIP } from "node:net";
import { splitCommas } from "./config.mjs";
import { createMissingKey } from "./encryption.mjs";
import { read } from "./files.mjs";
import { info, warning } from "./log.mjs";
import { passwordOf, publishTokens, randomPassword, savedPassword } from "./passwords.mjs";
import { route } from "./program.mjs";
import { loadSharedIfAny, reconcileShared, recordOnDisk, unseal } from "./shared-data.mjs";
import { configuredToken, trustServer } from "./token.mjs";

function ranges(config, key, fallback) {
  const list = splitCommas(config[key]);
  for (const range of list) {
    const [address, bits] = range.split("/");
    if (!isIP(address) || !/^\d+$/.test(bits) || bits > (isIP(address) === 4 ? 32 : 128)) {
      throw new Error(`invalid ${key} ${range}: invalid CIDR address: ${range}`);
    }
  }
  return list.join(",") || fallback;
}

/** The nth address of the first of some ranges, for small n. */
export const addressIn = (cidrs, n) =>
  cidrs
    .split("/")[0]
    .replace(/\d*$/, (last) => (cidrs.split("/")[0].includes(":") ? n.toString(16) : Number(last) + n));

/** The values that all servers must share: upstream's CriticalControlArgs. */
export function criticalConfig(config) {
  const services = ranges(config, "service-cidr", "10.43.0.0/16");
  const switches = `disable-cloud-controller disable-helm-controller disable-network-policy secrets-encryption
    embedded-registry flannel-ipv6-masq flannel-external-ip supervisor-metrics`.split(/\s+/);
  return {
    "cluster-cidr": ranges(config, "cluster-cidr", "10.42.0.0/16"),
    "service-cidr": services,
    "cluster-dns": splitCommas(config["cluster-dns"]).join(",") || addressIn(services, 10),
    "cluster-domain": config["cluster-domain"],
    "flannel-backend": config["flannel-backend"],
    "egress-selector-mode": config["egress-selector-mode"],
    "secrets-encryption-provider": config["secrets-encryption-provider"] ?? "aescbc",
    "disable-service-lb": splitCommas(config.disable).includes("servicelb"),
    ...Object.fromEntries(switches.map((key) => [key, config[key] ?? false])),
  };
}

function trustPeer(config, token, folder, timeout) {
  const file = `${folder}/tls/server-ca.crt`;
  return trustServer(config.server, token, "server", { timeout, knownCa: existsSync(file) ? read(file) : undefined });
}

async function fetchSharedFiles(config, token, folder) {
  const peer = await trustPeer(config, token, folder);
  info("Managed etcd cluster not yet initialized");
  const { critical: theirs } = await peer.ask(route("config")).catch((error) => {
    throw new Error(
      `failed to validate server configuration: ${error.status === 401 ? "not authorized" : error.message}`,
    );
  });
  const different = Object.entries(criticalConfig(config)).filter(([key, value]) => theirs[key] !== value);
  for (const [key] of different) warning(`critical configuration mismatched: ${key}`);
  if (different.length > 0) {
    throw new Error("failed to validate server configuration: critical configuration value mismatch between servers");
  }
  const files = await peer.ask(route("server-bootstrap")).catch((error) => {
    throw new Error(`failed to bootstrap cluster data: ${error.status === 400 ? error.reason : error.message}`);
  });
  reconcileShared(folder, files);
  return peer;
}

/** A server that has a datastore takes the shared files from `server` if that answers, else from its own copy. */
async function refreshSharedFiles(config, token, folder, datastore, password) {
  let files;
  if (config.server && token) {
    files = await trustPeer(config, token, folder, 1000)
      .then((peer) => peer.ask(route("server-bootstrap"), { timeout: 2000 }))
      .catch(({ message }) => void warning(`Unable to reconcile with remote datastore: ${message}`));
  }
  const record = !files && recordOnDisk(datastore);
  if (files || record) reconcileShared(folder, files ?? unseal(record, password));
}

/** A datastore on disk wins over `server`, which wins over `cluster-init`. Returns the `peer` to join through, if any. */
export async function bootstrap({ config, critical, folder, certificates, external }) {
  if (existsSync(`${folder}/db/etcd/tombstone`)) {
    info("tombstone file has been detected, removing data dir to rejoin the cluster");
    renameSync(`${folder}/db/etcd`, `${folder}/db/etcd-old-${Math.floor(Date.now() / 1000)}`);
  }
  const token = await configuredToken(config, "token");
  const agentToken = await configuredToken(config, "agent-token");
  const hasEtcd = existsSync(`${folder}/db/etcd/member/wal`);
  const server = token ? passwordOf(token) : (savedPassword(folder) ?? randomPassword());

  let peer;
  if (external) {
    const files = await loadSharedIfAny(external, server);
    if (files) reconcileShared(folder, files);
  } else if (!hasEtcd && config.server) {
    if (!token) throw new Error("token is required to join a cluster");
    peer = await fetchSharedFiles(config, token, folder);
  } else if (!config["cluster-reset"]) {
    if (hasEtcd) info("Managed etcd cluster bootstrap already complete and initialized");
    else if (config["cluster-init"]) info("Managed etcd cluster initializing");
    await refreshSharedFiles(config, token, folder, `${folder}/db/${hasEtcd ? "etcd" : "state.db"}`, server);
  }

  certificates.createMissingAuthorities();
  if (config["secrets-encryption"]) createMissingKey(folder, critical["secrets-encryption-provider"]);
  const passwords = { server, node: agentToken ? passwordOf(agentToken) : server };
  publishTokens(folder, certificates.read("server-ca.crt"), passwords);
  const clustered = !external && Boolean(hasEtcd || config.server || config["cluster-init"] || config["cluster-reset"]);
  return { peer, passwords, hasAgentToken: Boolean(agentToken), clustered };
}
