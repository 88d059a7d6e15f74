import { removeFilesScript, trustCasScript } from "./files";
import { processTreeFunction } from "./hang-up";
import { type Layout, record, RECORD_DIR } from "./layout";
import { lock, LOCK_FILE } from "./lock";
import { undoPreparationScript } from "./preparation";
import { SYSCTL_FILE } from "./prerequisites";
import { type Script, sh, writeFile } from "./shell";
import { environment } from "./sudo-wrapper";
import { scaleTimeout } from "./timeout-scale";

// Stopping the service leaves the pods running, by design. This kills their shims and all processes below them.
// The kernel cuts a process's name at 15 characters.
export const killContainers = (layout: Layout): Script => sh`${processTreeFunction}
shims=$(readlink -m ${layout.shimPath})
for process in /proc/[0-9]*; do
{ read -r name <"$process/comm"; } 2>/dev/null && [ "$name" = containerd-shim ] || continue
case $(readlink "$process/exe" 2>/dev/null || true) in
"$shims"/*/containerd-shim*) kill -9 $(family "\${process#/proc/}") 2>/dev/null || true ;;
esac
done`;

// A volume that is still mounted holds somebody's data, so nothing is removed until every mount is gone.
// The kernel lists paths with their links resolved and their blanks escaped, and people do link /var/lib/rancher to a
// larger disk.
const unmount = (layout: Layout): Script => sh`resolved=$(readlink -m ${layout.remove})
mounted() {
printf '%s\n' "$resolved" | sed -n 's/\\/\\134/g; s/ /\\040/g; s/\t/\\011/g; s|^/..*| &/|p' |
grep -aFf - /proc/self/mounts | cut -d' ' -f2 | sed 's/\\/\\0/g' | while IFS= read -r point; do printf '%b\n' "$point"; done
grep -o ' /run/netns/cni-[^ ]*' /proc/self/mounts | cut -c2-
}
mounted | sort -r | while IFS= read -r point; do timeout ${scaleTimeout(20)} umount "$point" 2>/dev/null || umount -l "$point" 2>/dev/null || true; done
left=$(mounted || true)
if [ -n "$left" ]; then printf 'Still mounted, so nothing was removed:\n%s\n' "$left" >&2; exit 1; fi
rm -f /run/netns/cni-*`;

// On a machine without iptables, k3s wrote its rules with the one that it brings.
const clearNetwork = (layout: Layout): Script =>
  sh`printf 'link delete %s\n' ${layout.interfaces} | ip -force -batch - 2>/dev/null || true
PATH=$PATH:${`${layout.dataDir}/data/current/bin`}:${`${layout.dataDir}/data/current/bin/aux`}
for tables in iptables ip6tables; do
if rules=$("$tables-save" 2>/dev/null) && printf '%s\n' "$rules" | grep -qE 'KUBE-|CNI-|FLANNEL|cali[-:]|CILIUM_'; then
printf '%s\n' "$rules" | grep -vE 'KUBE-|CNI-|FLANNEL|flanneld|cali[-:]|CILIUM_' | "$tables-restore" || true
fi
done`;

// The copies are removed first, since only their originals distinguish them from the user's files.
const removeWritten = ({ removeCopies, removeFiles, removeNamed }: Layout): Script => sh`${removeCopies.map(
  ({ from, within, to }) =>
    sh`for path in ${from}/*/${within}/*; do [ ! -f "$path" ] || rm -f ${to}/"\${path##*/}" ${to}/"\${path##*/}.new"; done`,
)}
for path in ${removeFiles}; do if [ -L "$path" ] || [ -f "$path" ]; then rm -f "$path"; fi; done
${Object.entries(removeNamed).map(
  ([folder, names]) =>
    sh`[ ! -d ${folder} ] || find -H ${folder} -mindepth 1 -maxdepth 1 \( ${names.flatMap((name) => ["-o", "-name", name]).slice(1)} \) -exec rm -rf --one-file-system {} +`,
)}`;

/** Takes the distribution off a machine. Files that the user put beside ours, such as registries.yaml, stay. */
function removeInstall(layout: Layout): Script {
  const { unitFile, binary, configFile, joinFile, encryptionFile } = layout;
  const ours = [unitFile, binary, configFile, joinFile, encryptionFile ?? [], SYSCTL_FILE].flat();
  return sh`if [ -e ${record.node} ]; then
systemctl disable --quiet ${layout.unit} 2>/dev/null || true
if [ -e ${layout.unitFile} ]; then systemctl stop ${layout.unit}; fi
${killContainers(layout)}
${unmount(layout)}
${clearNetwork(layout)}
${removeFilesScript()}
${trustCasScript()}
rm -rf ${record.datastore}
for link in ${layout.links}; do
if [ "$(readlink "$link" || true)" = ${layout.binary} ]; then rm -f "$link"; fi
done
${removeWritten(layout)}
set --
for path in ${[...layout.remove, getNoRestartDir(layout), ...ours, ...ours.map((path) => `${path}.new`)]}; do
if [ -e "$path" ] && mountpoint -q "$path" 2>/dev/null; then find "$path" -mindepth 1 -xdev -delete; else set -- "$@" "$path"; fi
done
rm -rf --one-file-system "$@"
rmdir ${layout.removeIfEmpty} 2>/dev/null || true
systemctl daemon-reload
systemctl reset-failed ${layout.unit} 2>/dev/null || true
rm -f ${[record.revision, record.checksums, record.start, record.version, record.certificates, record.encryptionKey, record.restore, record.rotatingToken, record.rotatingKey, record.tokenBefore, record.passwordsBefore, record.node]}
fi`;
}

const removeRecord = sh`${undoPreparationScript}
rm -rf ${RECORD_DIR} ${LOCK_FILE}`;

export const getNoRestartDir = (layout: Layout): string => `/run/systemd/system/${layout.unit}.service.d`;

/** A server that was removed from etcd exits, and would join again if systemd restarted it. */
export const preventRestart = (layout: Layout): Script => sh`mkdir -p ${getNoRestartDir(layout)}
printf '[Service]\nRestart=no\n' >${`${getNoRestartDir(layout)}/kubewright.conf`}
systemctl daemon-reload`;

export interface Owner {
  readonly clusterId: string;
  readonly owner: string;
}

/** Exits with success if another pool entry or cluster has claimed the machine since. */
export const exitUnlessOwned = ({ clusterId, owner }: Owner): Script =>
  sh`[ "$(cat ${record.cluster} 2>/dev/null)" = ${clusterId} ] && [ "$(cat ${record.owner} 2>/dev/null)" = ${owner} ] || exit 0`;

/** Checks the owner before the lock, to leave no lock file on another's machine, and again after waiting for it. */
export const uninstallScript = (layout: Layout, owner: Owner): Script => sh`${exitUnlessOwned(owner)}
${lock}
${exitUnlessOwned(owner)}
${removeInstall(layout)}`;

/** Uninstalls, and removes our record too. */
export const cleanHostScript = (layout: Layout, owner: Owner): Script =>
  sh`${uninstallScript(layout, owner)}
${removeRecord}`;

/** The text of uninstall.sh, which does the same by hand when the stack is gone or cannot reach the machine. */
export const renderUninstallFile = (layout: Layout): string =>
  sh`#!/bin/sh
# Removes this machine's Kubernetes node and all of its data. Run it as root.
set -eu
${environment}
${removeInstall(layout)}
${removeRecord}
`.source;

/** The file of an older release may remove more than the node wrote, so steps that write to the machine replace it. */
export const renewUninstallFile = (layout: Layout): Script =>
  writeFile(record.uninstall, renderUninstallFile(layout), "700");
