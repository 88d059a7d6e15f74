import { execFileSync } from "node:child_process";
import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { isIP } from "node:net";
import { read, readOrCreate, write } from "./files.mjs";
import { program } from "./program.mjs";

const authorities = ["server-ca", "client-ca", "request-header-ca", "etcd/server-ca", "etcd/peer-ca"];

/** What every server of a cluster shares, relative to its tls folder. */
export const sharedFiles = [...authorities.flatMap((name) => [`${name}.crt`, `${name}.key`]), "service.key"];

export const renewalDays = 120;
export const daysLeft = (certificate) => (Date.parse(certificate.validTo) - Date.now()) / 86_400_000;
const leafDays = Number(process.env.CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS) || 365;

const newKey = () =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" });

function sign(keyFile, subject, days, extensions, signer = []) {
  const args = ["req", "-x509", "-config", "/dev/null", "-key", keyFile, "-subj", subject, "-days", String(days)];
  const added = extensions.flatMap((extension) => ["-addext", extension]);
  return execFileSync("openssl", [...args, ...signer, ...added], { encoding: "utf8", stdio: "pipe" });
}

/** A server's tls folder. */
export class Certificates {
  constructor(folder) {
    this.folder = folder;
  }

  path = (file) => `${this.folder}/${file}`;
  read = (file) => read(this.path(file));

  createMissingAuthorities() {
    readOrCreate(this.path("service.key"), newKey);
    const isComplete = (name) => ["crt", "key"].every((kind) => existsSync(this.path(`${name}.${kind}`)));
    for (const name of authorities.filter((name) => !isComplete(name))) {
      readOrCreate(this.path(`${name}.key`), newKey);
      const subject = `/CN=${name.startsWith("etcd/") ? name.replace("/", "-") : `${program}-${name}`}@${Math.floor(Date.now() / 1000)}`;
      const extensions = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,digitalSignature,keyCertSign"];
      write(this.path(`${name}.crt`), sign(this.path(`${name}.key`), subject, 3650, extensions), 0o644);
    }
  }

  /** A certificate with `names` can serve; any can be a client. Its authority's follows it. */
  issue(authority, subject, names = []) {
    const extensions = [`extendedKeyUsage=clientAuth${names.length > 0 ? ",serverAuth" : ""}`];
    const alternatives = [...new Set(names)].map((name) => `${isIP(name) ? "IP" : "DNS"}:${name}`);
    if (names.length > 0) extensions.push(`subjectAltName=${alternatives}`);
    const scratch = mkdtempSync(this.path("temporary-"));
    try {
      const key = newKey();
      write(`${scratch}/key`, key);
      const signer = ["-CA", this.path(`${authority}.crt`), "-CAkey", this.path(`${authority}.key`)];
      return {
        key,
        cert: sign(`${scratch}/key`, subject, leafDays, extensions, signer) + this.read(`${authority}.crt`),
      };
    } finally {
      rmSync(scratch, { recursive: true });
    }
  }

  #stillServes(name, authority, names) {
    if (!existsSync(this.path(`${name}.crt`)) || !existsSync(this.path(`${name}.key`))) return false;
    const certificate = new X509Certificate(this.read(`${name}.crt`));
    const holds = (wanted) =>
      isIP(wanted) ? certificate.checkIP(wanted) : certificate.subjectAltName.split(", ").includes(`DNS:${wanted}`);
    return (
      daysLeft(certificate) > renewalDays &&
      names.every(holds) &&
      certificate.verify(new X509Certificate(this.read(`${authority}.crt`)).publicKey)
    );
  }

  /** `name`.crt and `name`.key, issued anew if they are missing, near their end, short of a name or of another CA. */
  keep(name, authority, subject, names = []) {
    if (!this.#stillServes(name, authority, names)) {
      const { key, cert } = this.issue(authority, subject, names);
      write(this.path(`${name}.key`), key);
      write(this.path(`${name}.crt`), cert, 0o644);
    }
    return { key: this.read(`${name}.key`), cert: this.read(`${name}.crt`) };
  }

  /** What a node gets at each start, by the name of its files. */
  issueForNode(name) {
    return {
      "client-kubelet": this.issue("client-ca", `/O=system:nodes/CN=system:node:${name}`),
      "serving-kubelet": this.issue("server-ca", `/CN=${name}`, ["localhost", "127.0.0.1"]),
      "client-kube-proxy": this.issue("client-ca", "/CN=system:kube-proxy"),
      [`client-${program}-controller`]: this.issue("client-ca", `/CN=system:${program}-controller`),
    };
  }
}
