// Taking, listing and deleting snapshots, after pkg/etcd/snapshot.go and snapshot_handler.go upstream.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { error, info, warning } from "../log.mjs";
import { tokenHash } from "../shared-data.mjs";
import { program } from "../program.mjs";
import { openBucket, openFolder } from "./places.mjs";
import { schedule } from "./schedule.mjs";

const zipfile = (...args) => promisify(execFile)("python3", ["-m", "zipfile", ...args]);

/** Retention goes by the start of the name, so in a bucket it counts the snapshots of all servers. */
async function prune(place, prefix) {
  if (!place || place.retention < 1) return [];
  const surplus = (await place.list(prefix))
    .filter(({ name }) => name.startsWith(prefix))
    .sort((one, other) => other.time - one.time)
    .slice(place.retention);
  for (const { name } of surplus) await place.delete(name);
  return surplus.map(({ name }) => name);
}

let saving = false;

/** Returns the name once for each copy. As upstream, a copy that fails is logged and is no error. */
async function save(server, settings, prefix, openRemote) {
  if (saving) throw new Error("snapshot save already in progress");
  const local = openFolder(server, settings);
  let path = join(local.path, `${prefix}-${server.identity.name}-${Math.round(Date.now() / 1000)}`);
  const created = [];
  saving = true;
  try {
    info(`Saving etcd snapshot to ${path}`);
    await server.etcd.snapshot(path);
    if (settings["etcd-snapshot-compress"]) {
      await zipfile("-c", `${path}.zip`, path);
      rmSync(path);
      path += ".zip";
    }
    created.push(basename(path));
    await prune(local, prefix);
    const remote = await openRemote().catch(
      ({ message }) => void warning(`Unable to initialize S3 client: ${message}`),
    );
    if (remote) {
      await remote.put(path, { [`${program}-token-hash`]: tokenHash(server.passwords.server) });
      created.push(basename(path));
      info(`S3 upload complete for ${basename(path)}`);
      await prune(remote, prefix);
    }
  } catch ({ message }) {
    error(
      `${created.length > 0 ? "Error received during snapshot upload to S3" : "Failed to take etcd snapshot"}: ${message}`,
    );
  } finally {
    saving = false;
  }
  return created;
}

const asObject = ({ name, node, location, size, time }) => ({
  kind: "ETCDSnapshotFile",
  apiVersion: "k3s.cattle.io/v1",
  metadata: { name: `${node === "s3" ? "s3" : "local"}-${name}` },
  spec: { snapshotName: name, nodeName: node, location },
  status: { size: String(size), creationTime: new Date(time).toISOString().replace(/\.\d+/, ""), readyToUse: true },
});

/** The folder and the bucket are those of the request, not the server's own. */
export async function answerSnapshotRequest(server, { operation, names, settings: asked }) {
  const settings = { "etcd-snapshot-compress": server.config["etcd-snapshot-compress"], ...asked };
  settings["etcd-snapshot-retention"] ??= server.config["etcd-snapshot-retention"];
  const remote = await openBucket(settings);
  if (operation === "save") return save(server, settings, names[0], async () => remote);
  const results = [];
  for (const place of [remote, openFolder(server, settings)].filter(Boolean)) {
    if (operation === "ls") results.push(...(await place.list()).map(asObject));
    else if (operation === "prune") results.push(...(await prune(place, names[0])));
    else for (const name of names) if (await place.delete(name)) results.push(name);
  }
  return results;
}

export function scheduleSnapshots(server) {
  const { config } = server;
  if (config["etcd-disable-snapshots"]) return info("ETCD snapshots are disabled");
  schedule(config["etcd-snapshot-schedule-cron"], () =>
    save(server, config, config["etcd-snapshot-name"], () => openBucket(config)).catch(({ message }) =>
      error(`Failed to take scheduled snapshot: ${message}`),
    ),
  );
}

export async function downloadSnapshot(server, name) {
  info(`Retrieving etcd snapshot ${name} from S3`);
  const content = await (await openBucket(server.config)).get(name).catch(({ message }) => {
    throw new Error(`failed to download snapshot from S3: ${message}`);
  });
  const path = join(openFolder(server, server.config).path, basename(name));
  writeFileSync(path, content, { mode: 0o600 });
  info(`S3 download complete for ${path}`);
  return path;
}

/** Older releases open the path as it is. Those from March 2026 on put the snapshot folder before it. This asks for both. */
export async function unpackSnapshot(server, path) {
  if (!path.endsWith(".zip")) return path;
  const joined = join(openFolder(server, server.config).path, path);
  if (!existsSync(joined)) throw new Error(`open ${joined}: no such file or directory`);
  const folder = `/run/${program}-restore`;
  rmSync(folder, { recursive: true, force: true });
  await zipfile("-e", path, folder);
  return join(folder, readdirSync(folder)[0]);
}
