// Where snapshots are kept, after pkg/etcd/snapshot.go and pkg/etcd/s3 upstream: a folder, and perhaps a bucket.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { Bucket } from "./s3.mjs";

export const snapshotDefaults = {
  "etcd-snapshot-retention": 5,
  "etcd-s3-retention": 5,
  "etcd-s3-endpoint": "s3.amazonaws.com",
  "etcd-s3-region": "us-east-1",
};

const timeOf = (name, otherwise) => Number(name.match(/-(\d+)(\.zip)?$/)?.[1]) * 1000 || otherwise;

/** Only the default folder is made when it is missing. */
export function openFolder({ folder, identity }, settings) {
  const standard = `${folder}/db/snapshots`;
  const path = settings["etcd-snapshot-dir"] || standard;
  if (path === standard) mkdirSync(path, { recursive: true, mode: 0o700 });
  if (!existsSync(path)) throw new Error(`failed to get etcd-snapshot-dir: stat ${path}: no such file or directory`);
  return {
    path,
    retention: settings["etcd-snapshot-retention"],
    list: async () =>
      readdirSync(path)
        .map((name) => [name, statSync(join(path, name))])
        .filter(([, stats]) => stats.isFile())
        .map(([name, { size, mtimeMs }]) => ({
          name,
          size,
          time: timeOf(name, mtimeMs),
          node: identity.name,
          location: `file://${join(path, name)}`,
        })),
    async delete(name) {
      if (!existsSync(join(path, name))) return false;
      rmSync(join(path, name));
      return true;
    },
  };
}

/** Each word is a PEM bundle in base64, or the path of one. */
function authoritiesOf(value) {
  const isBase64 = (word) => word.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(word);
  const bundles = value.split(" ").map((word) => {
    if (isBase64(word.replace(/[\r\n]/g, ""))) return String(Buffer.from(word, "base64"));
    if (!existsSync(word)) throw new Error(`open ${word}: no such file or directory`);
    return readFileSync(word, "utf8");
  });
  if (bundles.some((bundle) => bundle.includes("-----BEGIN CERTIFICATE-----"))) return bundles;
  throw new Error("no certificates loaded from etcd-s3-endpoint-ca");
}

async function connect(setting) {
  const name = setting("bucket");
  if (!name) throw new Error("s3 bucket name was not set");
  if (setting("endpoint").includes("/")) throw new Error("Endpoint url cannot have fully qualified paths.");
  const skipVerify = setting("skip-ssl-verify");
  const bucket = new Bucket({
    bucket: name,
    endpoint: setting("endpoint"),
    region: setting("region"),
    accessKey: setting("access-key"),
    secretKey: setting("secret-key"),
    sessionToken: setting("session-token"),
    insecure: setting("insecure"),
    skipVerify,
    ca: setting("endpoint-ca") && !skipVerify ? authoritiesOf(setting("endpoint-ca")) : undefined,
  });
  const exists = await bucket.has().catch((error) => {
    throw new Error(`failed to test for existence of bucket ${name}: ${error.message}`);
  });
  if (!exists) throw new Error(`bucket ${name} does not exist`);
  return bucket;
}

/** Undefined unless `etcd-s3` is on. */
export async function openBucket(settings) {
  if (!settings["etcd-s3"]) return undefined;
  const setting = (name) => settings[`etcd-s3-${name}`];
  const bucket = await connect(setting).catch((error) => {
    throw Object.assign(new Error(`failed to initialize S3 client: ${error.message}`), { refusedWith: 400 });
  });
  const keyOf = (name) => join(setting("folder") ?? "", name);
  return {
    retention: setting("retention"),
    get: (name) => bucket.get(keyOf(name)),
    put: (path, metadata) => bucket.put(keyOf(basename(path)), readFileSync(path), metadata),
    list: async (prefix) =>
      (await bucket.list(prefix ? keyOf(prefix) : setting("folder"))).map(({ key, size, modified }) => ({
        name: basename(key),
        size,
        time: timeOf(key, modified),
        node: "s3",
        location: `s3://${setting("bucket")}/${key}`,
      })),
    delete: async (name) => (await bucket.has(keyOf(name))) && Boolean(await bucket.delete(keyOf(name))),
  };
}
