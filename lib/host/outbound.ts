import { type Script, sh } from "./shell";

/** How a machine's downloads get out. */
export interface Outbound {
  readonly proxy?: Readonly<Record<string, string>>;
  readonly trustedCas?: string;
}

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
];

/** Sets what curl, wget and the package managers read, for the rest of the script. The bundle goes when that ends. */
export function outboundScript({ proxy = {}, trustedCas }: Outbound = {}): Script {
  const exports = Object.entries(proxy).flatMap(([name, value]) =>
    [name, name.toLowerCase()].map((spelling) => sh`export ${`${spelling}=${value}`}`),
  );
  if (trustedCas === undefined) return sh`${exports}`;
  return sh`${exports}
bundle=$(mktemp)
trap 'rm -f "$bundle"' EXIT
{ cat ${SYSTEM_BUNDLES} 2>/dev/null || true; printf '\n%s' ${trustedCas}; } >"$bundle"
export CURL_CA_BUNDLE="$bundle" SSL_CERT_FILE="$bundle"`;
}
