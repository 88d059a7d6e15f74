import { X509Certificate } from "node:crypto";
import { tryOrUndefined } from "../util/values";
import { type Layout, record } from "./layout";
import { type OsUpdateRecord, parseOsUpdateRecord, showOsUpdateRecordScript } from "./os-update";
import { type Report, reportFunctions } from "./report";
import { type Script, sh } from "./shell";
import { scaleTimeout } from "./timeout-scale";

/** Upstream renews a certificate at a start within 120 days of its end, and older releases within 90. */
const RENEWAL_MS = 90 * 86_400_000;

export const isExpiring = (expires: string | undefined): boolean =>
  expires !== undefined && Date.parse(expires) - Date.now() < RENEWAL_MS;

/** Takes times in ISO format. */
export const findEarliest = (times: readonly (string | undefined)[]): string | undefined =>
  times.filter((time) => time !== undefined).sort()[0];

/** What our record on a machine says. */
export interface MachineRecord {
  readonly clusterId?: string;
  readonly machineId?: string;
  readonly owner?: string;
  /** The name under which we installed it. Absent on a machine that we never did. */
  readonly nodeName?: string;
  readonly version?: string;
  readonly restoreRound?: number;
}

export interface ClaimState extends MachineRecord {
  readonly active: boolean;
}

export interface ServiceState extends ClaimState {
  /** The binary's own version. It is read only if the binary or another of our files was changed. */
  readonly binaryVersion?: string;
  /** The revision that the service was started with. Absent if its files were changed since. */
  readonly revision?: string;
  /** A digest of the cluster's CA. */
  readonly caDigest?: string;
  /** When the first of its certificates expires. */
  readonly expires?: string;
  readonly datastore: boolean;
  /** A digest of the password that the datastore is encrypted with. */
  readonly tokenDigest?: string;
  readonly rotatingToken: boolean;
  readonly rotatedToken: boolean;
  readonly keyRound: number;
  readonly restoreRound: number;
  readonly osUpdate: OsUpdateRecord;
}

/** Prints a server's password without the CA's hash and the user. */
export const readPasswordScript = (tokenFile: string): Script =>
  sh`sed 's/^K10[0-9a-f]*::[^:]*://' ${tokenFile} | tr -d '\n'`;

export const passwordDigestScript = (tokenFile: string): Script =>
  sh`${readPasswordScript(tokenFile)} | sha256sum | cut -d' ' -f1`;

export const caDigestScript = ({ caFiles }: Layout): Script =>
  sh`for path in ${caFiles}; do if [ -s "$path" ]; then sha256sum <"$path" | say authority; fi; done`;

/** Parses the output of `--version`. */
export const parseVersionOutput = (line = ""): string | undefined => /version (v\S+)/.exec(line)?.[1];

export const tokenDigestScript = ({ tokenFiles: { server: tokenFile } }: Layout): Script =>
  sh`if [ -s ${record.tokenBefore} ]; then ${passwordDigestScript(record.tokenBefore)} | say token
elif [ -s ${tokenFile} ]; then ${passwordDigestScript(tokenFile)} | say token; fi`;

export const showRecordScript: Script = sh`show cluster ${record.cluster}
show machineId ${record.machine}
show owner ${record.owner}
show node ${record.node}
show version ${record.version}
show restore ${record.restore}`;

// A file holds the leaf and then its CA. Only the leaf is sent, so no tool is needed on the machine.
export const showCertificatesScript = ({ certificates }: Layout): Script => sh`for path in ${certificates}; do
if [ -s "$path" ]; then sed -n '/^-----END CERT/q; /^-----BEGIN CERT/,$p' "$path" | sed 1d | tr -d '\r\n' | say certificate; fi
done`;

/** The part of `observeScript` that does not read the whole binary. */
export const observeClaimScript = (layout: Layout): Script => sh`${reportFunctions}
${showRecordScript}
if systemctl is-active --quiet ${layout.unit}; then echo 'active yes'; fi`;

export const observeScript = (layout: Layout): Script => sh`${observeClaimScript(layout)}
show key ${record.encryptionKey}
${showOsUpdateRecordScript}
if [ -e ${record.rotatingToken} ]; then echo 'rotating yes'; fi
if [ -s ${record.rotatingToken} ]; then echo 'rotated yes'; fi
if sha256sum --check --status ${record.checksums} 2>/dev/null; then show revision ${record.revision}
elif [ -e ${record.node} ]; then timeout ${scaleTimeout(10)} ${layout.binary} --version 2>/dev/null | say binary; fi
if [ -d ${layout.datastore} ]; then echo 'datastore yes'; fi
${tokenDigestScript(layout)}
${caDigestScript(layout)}
${showCertificatesScript(layout)}`;

export const parseCertificateExpiry = (base64: string): string | undefined =>
  tryOrUndefined(() => new Date(new X509Certificate(Buffer.from(base64, "base64")).validTo).toISOString());

export const parseFirstExpiry = (report: Report): string | undefined =>
  findEarliest(report.all("certificate").map(parseCertificateExpiry));

export const parseMachineRecord = (report: Report): MachineRecord => ({
  clusterId: report.one("cluster"),
  machineId: report.one("machineId"),
  owner: report.one("owner"),
  nodeName: report.one("node"),
  version: report.one("version"),
  restoreRound: report.number("restore"),
});

export const parseClaimState = (report: Report): ClaimState => ({
  ...parseMachineRecord(report),
  active: report.has("active"),
});

export const parseServiceState = (report: Report): ServiceState => ({
  ...parseClaimState(report),
  binaryVersion: parseVersionOutput(report.one("binary")),
  revision: report.one("revision"),
  caDigest: report.one("authority"),
  expires: parseFirstExpiry(report),
  datastore: report.has("datastore"),
  tokenDigest: report.one("token"),
  rotatingToken: report.has("rotating"),
  rotatedToken: report.has("rotated"),
  keyRound: report.number("key") ?? 0,
  restoreRound: report.number("restore") ?? 0,
  osUpdate: parseOsUpdateRecord(report),
});
