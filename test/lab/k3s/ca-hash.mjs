// The hash in a join token, after hashCA in pkg/clientaccess upstream.
import { createHash, X509Certificate } from "node:crypto";

const signs = (issuer, certificate) => certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);

function rootOf(certificate, others) {
  const issuer = others.find((other) => signs(other, certificate));
  if (!issuer || signs(issuer, issuer)) return issuer;
  return rootOf(issuer, others.toSpliced(others.indexOf(issuer), 1));
}

/** Of a chain that reaches its root, that root's DER. Of anything else, the file's bytes. */
export function caHash(bundle) {
  const blocks = bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  const [first, ...others] = blocks.map((block) => new X509Certificate(block));
  return createHash("sha256")
    .update(rootOf(first, others)?.raw ?? bundle)
    .digest("hex");
}
