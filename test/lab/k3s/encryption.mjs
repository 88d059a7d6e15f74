// Encryption of Secrets, after pkg/secretsencrypt and pkg/server/handlers/secrets-encrypt.go upstream.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { read, write } from "./files.mjs";
import { savedPassword } from "./passwords.mjs";
import { program, version } from "./program.mjs";
import { saveShared } from "./shared-data.mjs";
import { sha256 } from "./token.mjs";

const annotation = `${program}.io/encryption-config-hash`;
const keyTypes = { aescbc: "AES-CBC", secretbox: "XSalsa20-POLY1305" };
export const encryptionFile = (folder) => `${folder}/cred/encryption-config.json`;
const stateFile = (folder) => `${folder}/cred/encryption-state.json`;

const newKey = (type, suffix = "") => ({
  type,
  name: `${type}key${suffix}`,
  secret: randomBytes(32).toString("base64"),
});
const stamp = (folder, stage) => `${stage}-${sha256(read(encryptionFile(folder)))}`;

/** The active key comes first. */
const readKeys = (folder) =>
  JSON.parse(read(encryptionFile(folder))).resources[0].providers.flatMap((provider) =>
    Object.entries(provider).flatMap(([type, { keys = [] }]) => keys.map((key) => ({ type, ...key }))),
  );

function writeKeys(folder, keys) {
  const providers = Object.entries(Object.groupBy(keys, ({ type }) => type)).map(([type, some]) => ({
    [type]: { keys: some.map(({ name, secret }) => ({ name, secret })) },
  }));
  const resources = [{ resources: ["secrets"], providers: [...providers, { identity: {} }] }];
  const content = { kind: "EncryptionConfiguration", apiVersion: "apiserver.config.k8s.io/v1", resources };
  write(encryptionFile(folder), JSON.stringify(content));
}

export function createMissingKey(folder, type) {
  if (!keyTypes[type]) throw new Error(`unsupported secrets-encryption-key-type ${type}`);
  if (!existsSync(encryptionFile(folder))) writeKeys(folder, [newKey(type)]);
  if (!existsSync(stateFile(folder))) write(stateFile(folder), stamp(folder, "start"));
}

/** The releases of March 2026 are the first in which this works without the flag. */
function canEnableLater() {
  const [minor, patch] = version.match(/\d+/g).slice(1).map(Number);
  return minor > 35 || patch >= { 33: 10, 34: 6, 35: 3 }[minor];
}

/** On a cluster with no file of keys, stores one that has only the identity provider. */
export async function enableEncryption(server) {
  const { folder } = server;
  if (existsSync(encryptionFile(folder))) {
    if (readKeys(folder).length === 0)
      throw new Error("unable to enable/disable secrets encryption, unknown configuration");
    return;
  }
  if (!canEnableLater()) throw new Error("open : no such file or directory");
  writeKeys(folder, []);
  write(stateFile(folder), stamp(folder, "start"));
  await saveShared(server, savedPassword(folder), { replace: true });
}

export const encryptionAnnotations = ({ config, folder }) =>
  config["secrets-encryption"] ? { [annotation]: read(stateFile(folder)) } : {};

async function survey({ api, identity }) {
  const { items } = await api.get("/api/v1/nodes?labelSelector=node-role.kubernetes.io/control-plane");
  const stamps = items
    .map(({ metadata }) => ({ node: metadata.name, value: metadata.annotations?.[annotation] }))
    .filter(({ value }) => value);
  const own = stamps.find(({ node }) => node === identity.name);
  if (!own) throw new Error(`missing annotation on node ${identity.name}`);
  const odd = stamps.find(({ value }) => value !== stamps[0].value);
  const [stage, hash] = own.value.split("-");
  return { stage, hash, mismatch: odd && `hash does not match between ${stamps[0].node} and ${odd.node}` };
}

export async function encryptionStatus(server) {
  if (!existsSync(encryptionFile(server.folder))) return { stage: "", activekey: "" };
  const { stage, mismatch } = await survey(server);
  const [activekey = "", ...inactivekeys] = readKeys(server.folder).map(
    ({ type, name }) => `${keyTypes[type]} ${name}`,
  );
  return {
    stage,
    activekey,
    enable: activekey !== "",
    ...(mismatch ? { hasherror: mismatch } : { hashmatch: true }),
    ...(inactivekeys.length > 0 && { inactivekeys }),
  };
}

/** `reload` makes this server's API server use the file as it is now. */
export async function rotateKeys(server, reload) {
  const { api, critical, folder, identity } = server;
  const { stage, hash, mismatch } = await survey(server);
  if (mismatch) throw new Error(mismatch);
  if (!["start", "reencrypt_finished"].includes(stage)) {
    throw new Error(`incorrect stage: ${stage} found on node ${identity.name}`);
  }
  if (stamp(folder, stage) !== `${stage}-${hash}`)
    throw new Error(`invalid hash: ${hash} found on node ${identity.name}`);
  const announce = (next) =>
    api.patch(`/api/v1/nodes/${identity.name}`, { metadata: { annotations: { [annotation]: stamp(folder, next) } } });

  await announce("reencrypt_active");
  const key = newKey(critical["secrets-encryption-provider"], `-${new Date().toISOString().replace(/\.\d+/, "")}`);
  const keys = [key, ...readKeys(folder)];
  writeKeys(folder, keys);
  await reload();
  for (const secret of (await api.get("/api/v1/secrets")).items) {
    const { namespace, name } = secret.metadata;
    await api.replace(`/api/v1/namespaces/${namespace}/secrets/${name}`, secret).catch((error) => {
      if (error.status !== 409) throw new Error(`failed to update secret: ${error.reason ?? error.message}`);
    });
  }
  writeKeys(folder, keys.length > 1 ? keys.slice(0, -1) : keys);
  await announce("reencrypt_finished");
  write(stateFile(folder), stamp(folder, "reencrypt_finished"));
  await saveShared(server, savedPassword(folder), { replace: true });
}
