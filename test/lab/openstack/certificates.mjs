import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { succeed } from "../command.mjs";
import { toolsBin } from "../paths.mjs";

/** A new CA, and its certificate for one address. */
export async function issueCertificate(address) {
  const folder = mkdtempSync(join(tmpdir(), "openstack-ca-"));
  const file = (name) => join(folder, name);
  const issue = (name, ...more) =>
    succeed(join(toolsBin, "openssl"), [
      ..."req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30".split(" "),
      ...["-subj", `/CN=lab-openstack-${name}`, "-keyout", file(`${name}.key`), "-out", file(`${name}.crt`), ...more],
    ]);
  try {
    await issue("ca", "-addext", "basicConstraints=critical,CA:TRUE", "-addext", "keyUsage=keyCertSign");
    await issue("api", "-CA", file("ca.crt"), "-CAkey", file("ca.key"), "-addext", `subjectAltName=IP:${address}`);
    const [ca, cert, key] = ["ca.crt", "api.crt", "api.key"].map((name) => readFileSync(file(name), "utf8"));
    return { ca, cert, key };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
