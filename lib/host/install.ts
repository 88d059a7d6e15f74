import type { Rounds } from "../spec/state/operations";
import type { NodeSetup } from "../spec/state/setup";
import { computeDigest } from "../util/digest";
import { placeFilesScript } from "./files";
import { type Layout, record } from "./layout";
import { lock, unlock } from "./lock";
import { type Prerequisites, prerequisitesScript, relabelScript } from "./prerequisites";
import { getParentFolder, putInPlace, type Script, sh, writeDraft, writeFile, writeFiles } from "./shell";
import { getStagedPath, type StagedBinary, takeBinaryScript } from "./stage";
import { getNoRestartDir, renewUninstallFile } from "./uninstall";

/** What a node runs. */
export interface Installation extends StagedBinary {
  readonly layout: Layout;
  readonly nodeName: string;
  /** Staged image archives. */
  readonly images: readonly string[];
  readonly prerequisites: Prerequisites;
  readonly config: string;
  readonly unit: string;
  readonly setup?: NodeSetup;
  /** The operations that this node has to restart for. */
  readonly rounds: Rounds;
}

/** A new revision restarts the node. Machines store it, so these two functions must not change between releases. */
export const computeRevision = (installation: Installation): string => computeDigest(describeRevision(installation));

export function describeRevision({ version, config, unit, setup, rounds, images }: Installation): string {
  const requested = Object.entries(rounds).filter(([, round]) => Boolean(round));
  const files = setup?.files.map(({ path, mode, digest }) => [path, mode, digest]) ?? [];
  // A node imports image archives when it starts. Stored revisions include them only for a node with a setup.
  return JSON.stringify([version, config, unit, ...requested.sort(), ...files, ...(setup ? images : [])]);
}

/** Puts the staged release and the files in place, without restarting the service. */
export function installScript(installation: Installation, join: string): Script {
  const { layout, version, images } = installation;
  const draft = `${layout.binary}.new`;
  const load = (name: string): Script => sh`mkdir -p ${layout.imagesDir}
${writeDraft(sh`cat ${getStagedPath(version, name)}`, `${layout.imagesDir}/${name}.new`)}
${putInPlace(`${layout.imagesDir}/${name}.new`, `${layout.imagesDir}/${name}`)}`;
  // The revision is removed first and written again after the start, so a run killed in between looks unfinished.
  return sh`rm -f ${record.revision}
if [ ! -e ${record.node} ]; then
for path in ${[layout.configFile, layout.unitFile]}; do
if [ -e "$path" ]; then (umask 077 && mkdir -p ${record.adopted} && cp -p "$path" ${record.adopted}); fi
done
fi
${renewUninstallFile(layout)}
${writeFile(record.node, `${installation.nodeName}\n`, "644")}
mkdir -p ${getParentFolder(layout.binary)}
${takeBinaryScript(installation, draft)}
chmod 755 ${draft}
${putInPlace(draft, layout.binary)}
for link in ${layout.links}; do
command -v "\${link##*/}" >/dev/null || ln -sf ${layout.binary} "$link"
done
${images.map(load)}
${prerequisitesScript(installation.prerequisites)}
${placeFilesScript(installation.setup)}
${writeFiles([
  [layout.configFile, installation.config, "600"],
  [layout.joinFile, join, "600"],
  [layout.unitFile, installation.unit, "644"],
  [record.version, `${version}\n`, "644"],
])}
${relabelScript(layout)}
if command -v restorecon >/dev/null; then restorecon ${layout.binary} ${layout.unitFile} || true; fi
for path in ${record.artifacts}/*; do [ "$path/" = ${getStagedPath(version, "")} ] || rm -rf "$path"; done
rm -rf ${getNoRestartDir(layout)}
systemctl daemon-reload`;
}

/** Replaces the join drop-in of an installed node, which reads it only when it starts. */
export const updateJoinFileScript = (layout: Layout, join: string): Script => sh`if [ -e ${record.node} ]; then
${lock}
${writeFile(layout.joinFile, join, "600")}
${renewUninstallFile(layout)}
${unlock}
fi`;
