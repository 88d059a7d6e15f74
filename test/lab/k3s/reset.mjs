// `server --cluster-reset`, after pkg/cli/server, pkg/cluster/managed.go and Reset in pkg/etcd upstream.
import { cpSync, existsSync, renameSync, rmSync, statSync } from "node:fs";
import { stopComponent } from "./executor.mjs";
import { write } from "./files.mjs";
import { error, fatal, info } from "./log.mjs";
import { forgetNodePassword } from "./node-password.mjs";
import { publishTokens } from "./passwords.mjs";
import { program } from "./program.mjs";
import { loadShared, writeShared } from "./shared-data.mjs";
import { downloadSnapshot, unpackSnapshot } from "./snapshots/store.mjs";

const flagOf = (folder) => `${folder}/db/reset-flag`;
const now = () => Math.floor(Date.now() / 1000);

export function checkResetFlags(config) {
  const restoring = config["cluster-reset-restore-path"];
  if (!config["cluster-reset"]) {
    if (restoring) fatal("Error: invalid flag use; --cluster-reset required with --cluster-reset-restore-path");
    return;
  }
  if (config.server) {
    fatal(
      "Error: cannot perform cluster-reset while server URL is set - remove server from configuration before resetting",
    );
  }
  const tokenFile = `${config["data-dir"]}/server/token`;
  if (restoring && !config.token && !existsSync(tokenFile)) {
    fatal(`Error: ${tokenFile} does not exist, please pass --token to complete the restoration`);
  }
}

async function restore(server, given) {
  const { config, etcd, folder } = server;
  const path = config["etcd-s3"] ? await downloadSnapshot(server, given) : given;
  if (!existsSync(path)) throw new Error(`etcd: snapshot path does not exist: ${path}`);
  if (statSync(path).isDirectory()) throw new Error(`etcd: snapshot path must be a file, not a directory: ${path}`);
  const snapshot = await unpackSnapshot(server, path);
  const aside = `${folder}/db/etcd-old-${now()}`;
  renameSync(`${folder}/db/etcd`, aside);
  info(`Pre-restore etcd database moved to ${aside}`);
  await etcd.restore(snapshot);
}

export async function resetCluster(server) {
  const { certificates, config, etcd, folder, passwords } = server;
  const given = config["cluster-reset-restore-path"];
  const refuse = ({ message }) => fatal(`Error: starting kubernetes: start managed database: ${message}`);
  if (given) await restore(server, given).catch(refuse);
  else if (existsSync(flagOf(folder))) {
    refuse({
      message:
        `Managed etcd cluster membership was previously reset, please remove the cluster-reset flag and start ${program} ` +
        `normally. If you need to perform another cluster reset, you must first manually delete the file at ${flagOf(folder)}`,
    });
  }
  etcd.rename();
  write(flagOf(folder), "");
  await etcd.start(server, { alone: true });

  const files = await loadShared(etcd, passwords.server).catch(({ message }) => fatal(message));
  const backup = `${folder}/tls-${now()}`;
  info(`Cluster reset: backing up certificates directory to ${backup}`);
  cpSync(`${folder}/tls`, backup, { recursive: true });
  writeShared(folder, files);
  publishTokens(folder, certificates.read("server-ca.crt"), passwords);
  await stopComponent(server, "etcd");
  error(
    'Shutdown request received: "Managed etcd cluster membership has been reset, restart without --cluster-reset flag ' +
      'now. Backup and delete ${datadir}/server/db on each peer etcd server and rejoin the nodes"',
  );
  process.exit(0);
}

/** At the first normal start after a reset. The snapshot may know this node by another machine's password. */
export async function finishReset({ api, folder, identity }) {
  if (!existsSync(flagOf(folder))) return;
  await forgetNodePassword(api, identity.name);
  const annotations = Object.fromEntries(
    ["remove", "removed-node-name"].map((name) => [`etcd.${program}.cattle.io/${name}`, null]),
  );
  for (const { metadata } of (await api.get("/api/v1/nodes?labelSelector=node-role.kubernetes.io/etcd")).items) {
    await api.patch(`/api/v1/nodes/${metadata.name}`, { metadata: { annotations } });
  }
  rmSync(flagOf(folder));
}
