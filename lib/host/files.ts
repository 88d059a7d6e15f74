import type { FileReference, NodeSetup } from "../spec/state/setup";
import { record } from "./layout";
import { lock } from "./lock";
import { putInPlace, type Script, sh, writeDraft } from "./shell";

// Files that a node's service reads. They are staged under their digests, so a start needs nothing from state.

const getStagedFile = (digest: string): string => `${record.staged}/${digest}`;

export const listFileDigests = (setup: NodeSetup | undefined): string[] => [
  ...new Set([...(setup?.files ?? []), ...(setup?.authorities ?? [])].map(({ digest }) => digest)),
];

/** Prints the digests that are not staged. */
export const listUnstagedScript = (digests: readonly string[]): Script =>
  sh`for digest in ${digests}; do [ -f ${record.staged}/"$digest" ] || echo "$digest"; done`;

export const exitUnlessStaged = (digests: readonly string[]): Script =>
  sh`[ -z "$(${listUnstagedScript(digests)})" ] || exit 0`;

/** Stages what `source` prints, if it has this digest. */
export function stageFileScript(digest: string, source: Script): Script {
  const draft = `${getStagedFile(digest)}.part`;
  return sh`(umask 077 && mkdir -p ${record.staged})
${writeDraft(source, draft)}
if [ "$(sha256sum <${draft} | cut -d' ' -f1)" != ${digest} ]; then
rm -f ${draft}
echo 'The file has changed since it was checked.' >&2
exit 1
fi
${putInPlace(draft, getStagedFile(digest))}
sync ${record.staged}`;
}

export const stageTextScript = (digest: string, text: string): Script => sh`${lock}
${stageFileScript(digest, sh`printf '%s' ${text}`)}`;

/** Deletes the upload in any case. */
export const stageUploadScript = (digest: string, upload: string): Script =>
  sh`trap ${sh`rm -f ${upload}`.source} EXIT
${lock}
[ -n "$(${listUnstagedScript([digest])})" ] || exit 0
${stageFileScript(digest, sh`cat ${upload}`)}`;

const keptCopy = sh`kept=${record.replaced}/$(printf '%s' "$path" | sha256sum | cut -d' ' -f1)`;

const copy = ({ path, mode, digest }: FileReference): Script => sh`mkdir -p "$(dirname ${path})"
draft=$(mktemp "$(dirname ${path})/.kubewright.XXXXXX")
${writeDraft(sh`cat ${getStagedFile(digest)}`, sh`"$draft"`)}
chmod ${mode} "$draft"
${putInPlace(sh`"$draft"`, path)}
if command -v restorecon >/dev/null; then restorecon ${path} || true; fi`;

export const copyFilesScript = (files: readonly FileReference[]): Script => sh`${files.map(copy)}`;

/** Backs up any file that is at the path, records the path, and only then writes it. */
const place = (file: FileReference): Script => sh`path=${file.path}
if ! grep -qsxF -e "$path" ${record.files}; then
${keptCopy}
if [ -e "$path" ] || [ -L "$path" ]; then (umask 077 && mkdir -p ${record.replaced} && cp -Ppf "$path" "$kept" && { [ -L "$kept" ] || sync "$kept"; }); fi
folder=$(dirname "$path")
while [ ! -e "$folder" ]; do printf '%s\n' "$folder" >>${record.folders}; folder=$(dirname "$folder"); done
printf '%s\n' "$path" >>${record.files}
sync ${record.files}
fi
${copy(file)}`;

/** Removes our files except those in `keep`, and restores the files that they had replaced. */
export const removeFilesScript = (keep: readonly string[] = []): Script => sh`if [ -e ${record.files} ]; then
: >${record.files}.new
while IFS= read -r path; do
wanted=
for other in ${keep}; do [ "$other" != "$path" ] || wanted=yes; done
${keptCopy}
if [ -n "$wanted" ]; then printf '%s\n' "$path" >>${record.files}.new
elif [ -e "$kept" ] || [ -L "$kept" ]; then rm -f "$path" && mkdir -p "$(dirname "$path")" && cp -Pp "$kept" "$path" && printf '%s\n' "$kept"
else rm -f "$path"
fi
done <${record.files} >${record.files}.spent
${putInPlace(`${record.files}.new`, record.files)}
while IFS= read -r kept; do rm -f "$kept"; done <${record.files}.spent
rm -f ${record.files}.spent
sort -ru ${record.folders} 2>/dev/null | while IFS= read -r folder; do rmdir "$folder" 2>/dev/null || true; done
fi`;

const ANCHOR = "kubewright.crt";

/** Debian's update-ca-certificates leaves its links to a certificate that is gone. */
const dropDeadLinks = sh`for link in /etc/ssl/certs/*; do
[ -e "$link" ] || case $(readlink "$link") in kubewright.pem | */${ANCHOR}) rm -f "$link" ;; esac
done`;

/**
 * Adds the staged CAs to the system's trust store, or removes ours if there is no `digest`. If the system has no tool
 * for that, the file goes into /etc/ssl/certs, all of which Go programs read.
 */
export const trustCasScript = (digest?: string): Script => sh`if command -v update-ca-trust >/dev/null; then
anchors=/etc/pki/ca-trust/source/anchors update=update-ca-trust
[ ! -d /etc/ca-certificates/trust-source ] || anchors=/etc/ca-certificates/trust-source/anchors
elif command -v update-ca-certificates >/dev/null; then
anchors=/usr/local/share/ca-certificates update=update-ca-certificates
[ ! -d /etc/pki/trust ] || anchors=/etc/pki/trust/anchors
else anchors=/etc/ssl/certs update=true
fi
${
  digest === undefined
    ? sh`if [ -e ${record.trusted} ]; then rm -f "$anchors"/${ANCHOR} && "$update" >&2 || exit 1
${dropDeadLinks}
rm -f ${record.trusted}
fi`
    : sh`mkdir -p "$anchors"
: >${record.trusted}
cat ${getStagedFile(digest)} >"$anchors"/${ANCHOR}
sync "$anchors"/${ANCHOR}
"$update" >&2`
}`;

/** Installs the desired files and removes the rest, with their staged copies, which may hold secrets. */
export function placeFilesScript(setup: NodeSetup | undefined): Script {
  const files = setup?.files ?? [];
  return sh`${removeFilesScript(files.map(({ path }) => path))}
${files.map(place)}
${trustCasScript(setup?.trustedCas)}
for path in ${record.staged}/*; do
case ${` ${listFileDigests(setup).join(" ")} `} in *" \${path##*/} "*) ;; *) rm -f "$path" ;; esac
done`;
}
