import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "platform-"));
  after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const folder = scratch();

export function certificate(name, { issuer, ca = true } = {}) {
  const signing = issuer ? ["-CA", `${issuer}.crt`, "-CAkey", `${issuer}.key`] : [];
  const words = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}
    -addext basicConstraints=critical,CA:${ca} -keyout ${name}.key -out ${name}.crt`.split(/\s+/);
  execFileSync("openssl", [...words, ...signing], { cwd: folder, stdio: "ignore", timeout: 20_000 });
  const read = (ending) => readFileSync(join(folder, `${name}.${ending}`), "utf8");
  return { cert: read("crt"), key: read("key") };
}
