// A real S3 server, MinIO, on the lab's gateway. The daemon starts it when a test first asks for it.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { Certificates } from "./k3s/certificates.mjs";
import { write } from "./k3s/files.mjs";
import { send } from "./k3s/http.mjs";
import { Bucket } from "./k3s/snapshots/s3.mjs";
import { gateway } from "./network.mjs";
import { minio, state } from "./paths.mjs";
import { waitFor } from "./wait.mjs";

async function start() {
  const folder = join(state, "s3");
  const certificates = new Certificates(join(folder, "authority"));
  certificates.createMissingAuthorities();
  const { cert, key } = certificates.issue("server-ca", "/CN=s3", [gateway]);
  write(join(folder, "certs/public.crt"), cert);
  write(join(folder, "certs/private.key"), key);
  const access = {
    endpoint: `${gateway}:9000`,
    caCert: certificates.read("server-ca.crt"),
    accessKey: "lab-access-key",
    secretKey: randomBytes(20).toString("hex"),
    // Not S3's default, so that a client which drops the region is refused.
    region: "eu-lab-1",
  };
  const args = [
    "server",
    "--quiet",
    "--address",
    access.endpoint,
    "--certs-dir",
    join(folder, "certs"),
    join(folder, "data"),
  ];
  const server = spawn("setpriv", ["--pdeathsig", "KILL", join(minio, "bin/minio"), ...args], {
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      MINIO_ROOT_USER: access.accessKey,
      MINIO_ROOT_PASSWORD: access.secretKey,
      MINIO_SITE_REGION: access.region,
      MINIO_UPDATE: "off",
      MINIO_BROWSER: "off",
      MINIO_CALLHOME_ENABLE: "off",
      // Lets it use the root disk, and reserve little memory.
      MINIO_CI_CD: "on",
    },
    stdio: ["ignore", "inherit", "inherit"],
  });
  await waitFor("the S3 server", () => {
    if (server.exitCode !== null) throw new Error("the S3 server did not start; see .lab/run/daemon.log");
    return send(`https://${access.endpoint}/minio/health/cluster`, { ca: access.caCert }).then(
      () => true,
      () => false,
    );
  });
  return access;
}

let started;
export const startS3 = () => (started ??= start());

export function s3Handle(access) {
  const bucket = (name) => new Bucket({ ...access, bucket: name, ca: access.caCert });
  return {
    ...access,
    /** Gives an empty bucket. The server outlasts a test file, and a file that failed may run again. */
    async makeBucket(name) {
      if (!(await bucket(name).has())) await bucket(name).create();
      for (const { key } of await bucket(name).list()) await bucket(name).delete(key);
    },
    list: async (name) => (await bucket(name).list()).map(({ key }) => key),
  };
}
