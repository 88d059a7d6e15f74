import { createHash } from "node:crypto";
import { type Layout, record } from "./layout";
import { lock, unlock } from "./lock";
import { type Prerequisites, prerequisitesScript } from "./prerequisites";
import { Report, reporting } from "./report";
import { type Script, sh, writeFile } from "./shell";
import { stagedPath } from "./stage";

/** What a node runs. A change to any of it takes a restart. */
export interface Installation {
  readonly layout: Layout;
  readonly nodeName: string;
  readonly version: string;
  readonly binaryName: string;
  /** The binary's path in the staged file, where that is an archive. */
  readonly member?: string;
  readonly prerequisites: Prerequisites;
  readonly config: string;
  readonly unit: string;
}

export interface ServiceState {
  readonly clusterId?: string;
  readonly owner?: string;
  /** The name under which it was installed. Absent on a machine that never was. */
  readonly nodeName?: string;
  readonly active: boolean;
  /** It was started with the wanted files, and nobody has changed them since. */
  readonly current: boolean;
  readonly datastore: boolean;
  /** A digest of the cluster's CA. */
  readonly authority?: string;
}

export const revisionOf = ({ version, config, unit }: Installation): string =>
  createHash("sha256")
    .update(JSON.stringify([version, config, unit]))
    .digest("hex");

export const observeScript = (layout: Layout): Script => sh`${reporting}
show cluster ${record.cluster}
show machine ${record.machine}
show owner ${record.owner}
show node ${record.node}
if sha256sum --check --status ${record.checksums} 2>/dev/null; then show revision ${record.revision}; fi
if systemctl is-active --quiet ${layout.unit}; then echo 'active yes'; fi
if [ -d ${layout.datastore} ]; then echo 'datastore yes'; fi
for path in ${layout.authorityFiles}; do if [ -s "$path" ]; then sha256sum <"$path" | say authority; fi; done`;

export function parseState(report: Report, revision: string): ServiceState {
  return {
    clusterId: report.one("cluster"),
    owner: report.one("owner"),
    nodeName: report.one("node"),
    active: report.has("active"),
    current: report.one("revision") === revision,
    datastore: report.has("datastore"),
    authority: report.one("authority"),
  };
}

export const EXITED_STATUS = 73;
export const SLOW_STATUS = 74;

// One exit can be a lost race, such as with another server's start. A second one is a cause that will stay.
const EXITS_BEFORE_GIVING_UP = 2;

/**
 * Prints the journal as "log" lines until the unit is active. `systemctl start` would block for ever on a service
 * that never becomes ready. Only properties that systemd 219 has are used.
 */
const follow = (
  unit: string,
  seconds: number,
): Script => sh`timeout ${Math.ceil(seconds) + 5} journalctl -u ${unit} --since "@$since" -f -n all -o cat 2>/dev/null |
say log 2>/dev/null &
trap 'for process in $(grep -ls "^PPid:[[:space:]]*$shell\$" /proc/[0-9]*/status | cut -d/ -f3); do kill "$process" 2>/dev/null || true; done' EXIT
exits=0 last=
while :; do
state=$(systemctl show -p ActiveState -p SubState -p ExecMainStartTimestampMonotonic ${unit} | tr '\n' ' ')
started=$(printf '%s' "$state" | sed 's/.*Monotonic=\([0-9]*\).*/\1/')
if [ "$started" != "$before" ]; then
case $state in
*ActiveState=active*) break ;;
*ActiveState=failed*) exit ${EXITED_STATUS} ;;
*SubState=auto-restart*) [ "$started" = "$last" ] || exits=$((exits + 1)); last=$started ;;
esac
fi
[ "$exits" -lt ${EXITS_BEFORE_GIVING_UP} ] || exit ${EXITED_STATUS}
[ $(($(date +%s) - since)) -lt ${Math.ceil(seconds)} ] || exit ${SLOW_STATUS}
echo
sleep 0.3
done`;

export interface Start {
  readonly installation: Installation;
  /** The join drop-in. Without it, the one on the machine stays. */
  readonly join?: string;
  /** The join drop-in for the time after this start has succeeded. */
  readonly joinAfterwards?: string;
  /** Staged image archives. */
  readonly images: readonly string[];
  readonly seconds: number;
}

/** Puts the staged release and the files in place, restarts the service, and follows it until it is up. */
export function startScript({ installation, join, joinAfterwards, images, seconds }: Start): Script {
  const { layout, version, member } = installation;
  const staged = stagedPath(version, installation.binaryName);
  const draft = `${layout.binary}.new`;
  const load = (name: string): Script => sh`mkdir -p ${layout.imagesDir}
cp -f ${stagedPath(version, name)} ${`${layout.imagesDir}/${name}`}`;
  // The revision goes first and comes back last, so that a run killed in between is seen as unfinished.
  return sh`${lock(seconds)}
${reporting}
rm -f ${record.revision}
${writeFile(record.node, `${installation.nodeName}\n`, "644")}
mkdir -p "$(dirname ${layout.binary})"
${member === undefined ? sh`cp -f ${staged} ${draft}` : sh`tar -xzOf ${staged} ${member} >${draft}`}
chmod 755 ${draft}
mv -f ${draft} ${layout.binary}
for link in ${layout.links}; do
command -v "$(basename "$link")" >/dev/null || ln -sf ${layout.binary} "$link"
done
${images.map(load)}
${prerequisitesScript(installation.prerequisites)}
${writeFile(layout.configFile, installation.config, "600")}
${join === undefined ? sh`` : writeFile(layout.joinFile, join, "600")}
${writeFile(layout.unitFile, installation.unit, "644")}
if command -v restorecon >/dev/null; then restorecon ${layout.binary} ${layout.unitFile} || true; fi
${writeFile(record.version, `${version}\n`, "644")}
for path in ${record.artifacts}/*; do [ "$path/" = ${stagedPath(version, "")} ] || rm -rf "$path"; done
systemctl daemon-reload
systemctl enable --quiet ${layout.unit}
systemctl stop ${layout.unit}
systemctl reset-failed ${layout.unit} 2>/dev/null || true
before=$(systemctl show -p ExecMainStartTimestampMonotonic ${layout.unit} | cut -d= -f2)
since=$(date +%s)
systemctl start --no-block ${layout.unit}
(umask 077 && sha256sum ${[layout.binary, layout.configFile, layout.unitFile]} >${record.checksums})
${writeFile(record.revision, `${revisionOf(installation)}\n`, "600")}
${unlock}
read -r shell _ </proc/self/stat
${follow(layout.unit, seconds)}
${joinAfterwards === undefined ? sh`` : writeFile(layout.joinFile, joinAfterwards, "600")}`;
}

/** Ends when the service does. The empty lines end this script once nobody reads them. */
export const monitorScript = (
  { unit }: Layout,
  seconds: number,
): Script => sh`end=$(($(date +%s) + ${Math.ceil(seconds)}))
first=$(systemctl show -p ExecMainStartTimestampMonotonic ${unit})
while [ "$(date +%s)" -lt "$end" ]; do
systemctl is-active --quiet ${unit} && [ "$(systemctl show -p ExecMainStartTimestampMonotonic ${unit})" = "$first" ] || exit ${EXITED_STATUS}
echo
sleep 0.5
done`;

export const journalScript = (layout: Layout): Script => sh`journalctl -u ${layout.unit} -n 300 -o cat --no-pager`;
