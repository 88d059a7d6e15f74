// Decides which cluster a server belongs to, and puts that cluster's secrets on its disk.
import { randomBytes } from "node:crypto";
import { existsSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { isIP } from "node:net";
import { splitCommas } from "./config.mjs";
import { read, write } from "./files.mjs";
import { info, warning } from "./log.mjs";
import { program, route } from "./program.mjs";
import { configuredToken, formatToken, parseToken, trustServer } from "./token.mjs";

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

function passwordOf(token) {
  const { password } = parseToken(token);
  if (password) return password;
  throw new Error(
    "failed to normalize server token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or <PASSWORD>",
  );
}

async function fetchSharedFiles(config, token, certificates) {
  const peer = await trustServer(config.server, token, "server");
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
  for (const [file, content] of Object.entries(files)) write(certificates.path(file), content);
  return peer;
}

function publishTokens(folder, ca, passwords) {
  write(
    `${folder}/cred/passwd`,
    `${passwords.node},node,node,${program}:agent\n${passwords.server},server,server,${program}:server\n`,
  );
  write(`${folder}/token`, formatToken(ca, "server", passwords.server));
  for (const name of ["node-token", "agent-token"]) {
    rmSync(`${folder}/${name}`, { force: true });
    if (name === "agent-token" && passwords.node !== passwords.server) {
      write(`${folder}/${name}`, formatToken(ca, "node", passwords.node));
    } else symlinkSync(`${folder}/token`, `${folder}/${name}`);
  }
}

/** A datastore on disk wins over `server`, which wins over `cluster-init`. Returns the `peer` to join through, if any. */
export async function bootstrap(config, folder, certificates) {
  if (existsSync(`${folder}/db/etcd/tombstone`)) {
    info("tombstone file has been detected, removing data dir to rejoin the cluster");
    renameSync(`${folder}/db/etcd`, `${folder}/db/etcd-old-${Math.floor(Date.now() / 1000)}`);
  }
  const token = await configuredToken(config, "token");
  const agentToken = await configuredToken(config, "agent-token");
  const hasEtcd = existsSync(`${folder}/db/etcd/member/wal`);
  const hasSqlite = existsSync(`${folder}/db/state.db`);
  const saved = existsSync(`${folder}/token`) ? passwordOf(read(`${folder}/token`).trim()) : undefined;
  const server = token ? passwordOf(token) : (saved ?? randomBytes(16).toString("hex"));

  let peer;
  if (!hasEtcd && config.server) {
    if (!token) throw new Error("token is required to join a cluster");
    peer = await fetchSharedFiles(config, token, certificates);
  } else if ((hasEtcd || hasSqlite) && saved && saved !== server) {
    throw new Error("bootstrap data already found and encrypted with different token");
  } else if (hasEtcd) info("Managed etcd cluster bootstrap already complete and initialized");
  else if (config["cluster-init"]) info("Managed etcd cluster initializing");

  certificates.createMissingAuthorities();
  const passwords = { server, node: agentToken ? passwordOf(agentToken) : server };
  publishTokens(folder, certificates.read("server-ca.crt"), passwords);
  return { peer, passwords, clustered: Boolean(hasEtcd || config.server || config["cluster-init"]) };
}
