import { posix } from "node:path";
import type { OsUpdate } from "../spec/state/rollout";
import { fetchFunction, MAX_ARTIFACT_BYTES, MAX_TEXT_BYTES } from "./download";
import { killOnHangUp } from "./hang-up";
import { markDueScript } from "./hooks";
import { type Layout, record } from "./layout";
import { lock } from "./lock";
import { skipOsUpdateScript } from "./os-update";
import { getParentFolder, putInPlace, type Script, sh, writeDraft, writeFiles } from "./shell";
import { scaleTimeout } from "./timeout-scale";
import { isTraceFunction } from "./traces";
import { type Owner, renderUninstallFile } from "./uninstall";

export interface Claim extends Owner {
  readonly machineId: string;
  readonly takeOver: boolean;
  readonly osUpdate?: OsUpdate;
}

export interface Artifact {
  /** Its name in the checksum file. */
  readonly name: string;
  readonly url: string;
}

export const FOREIGN_STATUS = 71;
export const MISMATCH_STATUS = 72;

export const getStagedPath = (version: string, name: string): string => `${record.artifacts}/${version}/${name}`;

/** Marks the machine as this cluster's. The preflight's probe may be days old, so this checks again for an install. */
export function claimScript(layout: Layout, claim: Claim): Script {
  const refuseForeign = sh`${isTraceFunction}
found=$(cat ${record.cluster} 2>/dev/null || true)
if [ "$found" != ${claim.clusterId} ]; then
for path in ${[record.cluster, ...layout.traces]}; do
if is_trace "$path"; then echo "$path" >&2; exit ${FOREIGN_STATUS}; fi
done
fi`;
  return sh`${lock}
${claim.takeOver ? sh`` : refuseForeign}
${markDueScript(claim)}
${skipOsUpdateScript(claim.clusterId, claim.osUpdate)}
${writeFiles([
  [record.format, "1\n", "644"],
  [record.machine, `${claim.machineId}\n`, "644"],
  [record.owner, `${claim.owner}\n`, "644"],
  [record.uninstall, renderUninstallFile(layout), "700"],
  [record.cluster, `${claim.clusterId}\n`, "644"],
])}`;
}

// A file gets its final name only once its checksum is right, so a file of that name is never a bad one.
const verifyAndKeep = (path: string, expected: Script): Script => sh`actual=$(sha256sum <${`${path}.part`})
actual=\${actual%% *}
if [ "$actual" != ${expected} ]; then
rm -f ${`${path}.part`}
echo "expected "${expected}", got $actual" >&2
exit ${MISMATCH_STATUS}
fi
${putInPlace(`${path}.part`, path)}
sync ${getParentFolder(path)}`;

/** A download that a process on the machine holds open. */
export interface Prefetched {
  readonly pid: number;
  /** The name that the file had for a moment, which tells it from whatever has that process id later. */
  readonly path: string;
}

/**
 * Downloads into a file that has no name, and prints the id of a process that holds it for `seconds`. So nothing stays
 * on the machine, however the run ends. It prints nothing if the artifact is staged already.
 */
export const prefetchScript = (version: string, artifact: Artifact, path: string, seconds: number): Script =>
  sh`[ ! -f ${getStagedPath(version, artifact.name)} ] || exit 0
${fetchFunction}
umask 077
exec 7>${path}
rm ${path}
${killOnHangUp(sh`fetch ${artifact.url} /proc/self/fd/7 ${Math.ceil(seconds)} ${MAX_ARTIFACT_BYTES}`)}
(trap '' HUP && exec sleep ${Math.ceil(seconds)}) </dev/null >/dev/null 2>&1 3>&- 4>&- &
echo $!`;

const copyPrefetched = ({ pid, path }: Prefetched, draft: string): Script =>
  sh`case $(readlink ${`/proc/${pid}/fd/7`} || true) in
*/${posix.basename(path)}*) if cat ${`/proc/${pid}/fd/7`} >${draft}; then copied=yes; fi; kill ${pid} || true ;;
esac`;

export function downloadScript(
  version: string,
  checksumsUrl: string,
  artifact: Artifact,
  seconds: number,
  prefetched?: Prefetched,
): Script {
  const path = getStagedPath(version, artifact.name);
  const list = `${path}.sums`;
  return sh`[ ! -f ${path} ] || exit 0
${fetchFunction}
mkdir -p ${getStagedPath(version, "")}
get() { ${killOnHangUp(sh`fetch "$@"`)} || { status=$?; rm -f "$2"; exit "$status"; }; }
get ${checksumsUrl} ${list} ${scaleTimeout(60)} ${MAX_TEXT_BYTES}
sums=$(head -c ${MAX_TEXT_BYTES} ${list} && rm -f ${list})
expected=$(printf '%s\n' "$sums" | tr -d '\r*' | while read -r sum name; do [ "$name" != ${artifact.name} ] || echo "$sum"; done | head -n 1 | tr A-F a-f)
if [ -z "$expected" ]; then echo 'the checksum file does not list it' >&2; exit ${MISMATCH_STATUS}; fi
copied=
${prefetched ? copyPrefetched(prefetched, `${path}.part`) : []}
[ "$copied" ] || get ${artifact.url} ${`${path}.part`} ${Math.ceil(seconds)} ${MAX_ARTIFACT_BYTES}
${verifyAndKeep(path, sh`"$expected"`)}`;
}

/** A staged release, and the binary's path in it where it is an archive. */
export interface StagedBinary {
  readonly version: string;
  readonly binaryName: string;
  readonly member?: string;
}

const getCopyPath = ({ version, binaryName }: StagedBinary): string => getStagedPath(version, `${binaryName}.copy`);

function extractBinary({ version, binaryName, member }: StagedBinary, draft: string): Script {
  const staged = getStagedPath(version, binaryName);
  return writeDraft(member === undefined ? sh`cat ${staged}` : sh`tar -xzOf ${staged} ${member}`, draft);
}

/** Copies a binary that the node lacks while other machines are waited for, so that its turn only has to move it. */
export function copyBinaryScript(binary: StagedBinary): Script {
  const copy = getCopyPath(binary);
  return sh`if ! grep -qsxF -e ${binary.version} ${record.version}; then
${extractBinary(binary, `${copy}.part`)}
${putInPlace(`${copy}.part`, copy)}
fi`;
}

/** The staged release stays, for a repair. */
export const takeBinaryScript = (binary: StagedBinary, draft: string): Script =>
  sh`if [ -f ${getCopyPath(binary)} ]; then mv -fT ${getCopyPath(binary)} ${draft} || { rm -f ${draft}; exit 1; }
else ${extractBinary(binary, draft)}
fi`;

export const isVacantScript: Script = sh`[ -e ${record.node} ] || echo vacant`;

export const isStagedScript = (version: string, name: string): Script =>
  sh`[ ! -f ${getStagedPath(version, name)} ] || echo 'staged yes'`;

/** The upload belongs to the login user, so root checks its own copy. */
export function receiveScript(version: string, name: string, upload: string, checksum: string): Script {
  const path = getStagedPath(version, name);
  return sh`trap ${sh`rm -f ${upload}`.source} EXIT
${lock}
[ ! -f ${path} ] || exit 0
mkdir -p ${getStagedPath(version, "")}
${writeDraft(sh`cat ${upload}`, `${path}.part`)}
${verifyAndKeep(path, sh`${checksum}`)}`;
}
