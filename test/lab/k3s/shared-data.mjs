// The files that all servers share, and their copy in the datastore, sealed with the token: upstream's bootstrap data.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync, utimesSync } from "node:fs";
import { sharedFiles } from "./certificates.mjs";
import { read, write } from "./files.mjs";
import { fatal, warning } from "./log.mjs";

const paths = [
  ...sharedFiles.map((file) => `tls/${file}`),
  ...["passwd", "encryption-config.json", "encryption-state.json"].map((file) => `cred/${file}`),
];
const marker = "stand-in bootstrap record ";
const keyOf = (password) => createHash("sha256").update(password).digest();
export const tokenHash = (password) => keyOf(password).toString("hex").slice(0, 12);

export const sharedOnDisk = (folder) =>
  Object.fromEntries(
    paths
      .filter((path) => existsSync(`${folder}/${path}`))
      .map((path) => [path, { content: read(`${folder}/${path}`), time: statSync(`${folder}/${path}`).mtimeMs }]),
  );

function seal(password, files) {
  const nonce = randomBytes(12);
  const cipher = createCipheriv("aes-256-gcm", keyOf(password), nonce);
  const sealed = Buffer.concat([cipher.update(JSON.stringify(files)), cipher.final()]);
  return `${marker}${Date.now()} ${Buffer.concat([nonce, cipher.getAuthTag(), sealed]).toString("base64")};`;
}

export function unseal(record, password) {
  const bytes = Buffer.from(record.split(" ").at(-1).slice(0, -1), "base64");
  const decipher = createDecipheriv("aes-256-gcm", keyOf(password), bytes.subarray(0, 12));
  decipher.setAuthTag(bytes.subarray(12, 28));
  try {
    return JSON.parse(Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]));
  } catch {
    throw new Error("bootstrap data already found and encrypted with different token");
  }
}

/** Upstream starts a temporary etcd to read the record without a quorum. Here the newest is picked from etcd's file. */
export function recordOnDisk(etcdFolder) {
  const file = `${etcdFolder}/member/snap/db`;
  if (!existsSync(file)) return undefined;
  const bytes = readFileSync(file);
  const records = [];
  for (let at = bytes.indexOf(marker); at >= 0; at = bytes.indexOf(marker, at + 1)) {
    records.push(bytes.toString("latin1", at, bytes.indexOf(";", at) + 1));
  }
  return records.sort().at(-1);
}

export const loadShared = async (etcd, password) => unseal(await etcd.newestIn("/bootstrap"), password);

export async function loadSharedIfAny(etcd, password) {
  const record = await etcd.newestIn("/bootstrap");
  return record && unseal(record, password);
}

/** Fails unless the record opens with `password`, or with `previous` while the token is being rotated. */
export async function saveShared({ etcd, folder }, password, { replace = false, previous = password } = {}) {
  const record = await etcd.newestIn("/bootstrap");
  try {
    if (record) unseal(record, previous);
  } catch {
    unseal(record, password);
  }
  if (replace || !record) await etcd.put(`/bootstrap/${tokenHash(password)}`, seal(password, sharedOnDisk(folder)));
  if (previous !== password) await etcd.delete(`/bootstrap/${tokenHash(previous)}`);
}

export function writeShared(folder, files) {
  for (const [path, { content, time }] of Object.entries(files)) {
    write(`${folder}/${path}`, content);
    utimesSync(`${folder}/${path}`, time / 1000, time / 1000);
  }
}

/** The datastore's files replace older ones on disk. A newer one that differs stops the server. */
export function reconcileShared(folder, files) {
  if (!existsSync(`${folder}/cred`) || !existsSync(`${folder}/tls/etcd`)) return writeShared(folder, files);
  const local = sharedOnDisk(folder);
  const different = Object.keys(files).filter((path) => local[path]?.content !== files[path].content);
  const newer = different.filter((path) => local[path]?.time - files[path].time >= 3000);
  if (newer.length > 0) {
    fatal(
      `${newer.map((path) => `${folder}/${path}`).join(", ")} newer than datastore and could cause a cluster outage. ` +
        "Remove the file(s) from disk and restart to be recreated from datastore.",
    );
  }
  if (different.length === 0) return;
  warning("Updating bootstrap data on disk from datastore");
  writeShared(folder, files);
}
