import { fetching, MAX_ARTIFACT_BYTES, MAX_TEXT_BYTES } from "./download";
import { attended } from "./hang-up";
import { markDueScript } from "./hooks";
import { type Layout, record } from "./layout";
import { lock } from "./lock";
import { paced } from "./pace";
import { draftFrom, folderOf, putInPlace, type Script, sh, writeFiles } from "./shell";
import { type Claimant, uninstallFile } from "./uninstall";

export interface Claim extends Claimant {
  readonly machineId: string;
  readonly takeOver: boolean;
}

export interface Artifact {
  /** Its name in the checksum file. */
  readonly name: string;
  readonly url: string;
}

export const FOREIGN_STATUS = 71;
export const MISMATCH_STATUS = 72;

export const stagedPath = (version: string, name: string): string => `${record.artifacts}/${version}/${name}`;

/** Marks the machine as this cluster's. The gate may have looked days ago, so the machine is asked once more. */
export function claimScript(layout: Layout, claim: Claim): Script {
  const refuseForeign = sh`found=$(cat ${record.cluster} 2>/dev/null || true)
if [ "$found" != ${claim.clusterId} ]; then
for path in ${[record.cluster, ...layout.traces]}; do
if [ -e "$path" ]; then echo "$path" >&2; exit ${FOREIGN_STATUS}; fi
done
fi`;
  return sh`${lock}
${claim.takeOver ? sh`` : refuseForeign}
${markDueScript(claim)}
${writeFiles([
  [record.format, "1\n", "644"],
  [record.machine, `${claim.machineId}\n`, "644"],
  [record.owner, `${claim.owner}\n`, "644"],
  [record.uninstall, uninstallFile(layout), "700"],
  [record.cluster, `${claim.clusterId}\n`, "644"],
])}`;
}

// A file gets its final name only once its checksum is right, so a file of that name is never a bad one.
const accept = (path: string, expected: Script): Script => sh`actual=$(sha256sum <${`${path}.part`})
actual=\${actual%% *}
if [ "$actual" != ${expected} ]; then
rm -f ${`${path}.part`}
echo "expected "${expected}", got $actual" >&2
exit ${MISMATCH_STATUS}
fi
${putInPlace(`${path}.part`, path)}
sync ${folderOf(path)}`;

export function downloadScript(version: string, checksumsUrl: string, artifact: Artifact, seconds: number): Script {
  const path = stagedPath(version, artifact.name);
  const list = `${path}.sums`;
  return sh`[ ! -f ${path} ] || exit 0
${fetching}
mkdir -p ${stagedPath(version, "")}
get() { ${attended(sh`fetch "$@"`)} || { status=$?; rm -f "$2"; exit "$status"; }; }
get ${checksumsUrl} ${list} ${paced(60)} ${MAX_TEXT_BYTES}
sums=$(head -c ${MAX_TEXT_BYTES} ${list} && rm -f ${list})
expected=$(printf '%s\n' "$sums" | tr -d '\r*' | while read -r sum name; do [ "$name" != ${artifact.name} ] || echo "$sum"; done | head -n 1 | tr A-F a-f)
if [ -z "$expected" ]; then echo 'the checksum file does not list it' >&2; exit ${MISMATCH_STATUS}; fi
get ${artifact.url} ${`${path}.part`} ${Math.ceil(seconds)} ${MAX_ARTIFACT_BYTES}
${accept(path, sh`"$expected"`)}`;
}

export const isVacantScript: Script = sh`[ -e ${record.node} ] || echo vacant`;

export const isStagedScript = (version: string, name: string): Script =>
  sh`[ ! -f ${stagedPath(version, name)} ] || echo staged`;

/** The upload belongs to the login user, so root checks its own copy. */
export function receiveScript(version: string, name: string, upload: string, checksum: string): Script {
  const path = stagedPath(version, name);
  return sh`trap ${sh`rm -f ${upload}`.source} EXIT
${lock}
[ ! -f ${path} ] || exit 0
mkdir -p ${stagedPath(version, "")}
${draftFrom(sh`cat ${upload}`, `${path}.part`)}
${accept(path, sh`${checksum}`)}`;
}
