import { fetchFunction } from "./download";
import { listDropInsScript } from "./drop-ins";
import { firewallFactsScript } from "./firewall";
import type { Layout } from "./layout";
import { showRecordScript, tokenDigestScript } from "./observe";
import { type Outbound, outboundScript } from "./outbound";
import { findRepository, type SelinuxPolicy } from "./prerequisites";
import { reportFunctions } from "./report";
import { runtimeFactsScript } from "./runtime-facts";
import { getParentFolder, type Script, sh } from "./shell";
import { scaleTimeout } from "./timeout-scale";
import { isTraceFunction } from "./traces";

export interface FactsQuery {
  readonly layout: Layout;
  readonly modules: readonly string[];
  /** Commands that the distribution needs, in addition to `TOOLS`. */
  readonly tools: readonly string[];
  readonly policy: SelinuxPolicy;
  /** The checksum file to fetch, by what `uname -m` prints. */
  readonly releaseUrls: Readonly<Record<string, string>>;
  readonly outbound?: Outbound;
}

const TOOLS = ["sha256sum", "flock", "timeout", "ip", "journalctl"];
/** The kernel config options whose names differ from their modules'. */
const KERNEL_OPTIONS: Readonly<Record<string, string>> = {
  overlay: "OVERLAY_FS",
  br_netfilter: "BRIDGE_NETFILTER",
  ip_tables: "IP_NF_IPTABLES",
  xt_conntrack: "NETFILTER_XT_MATCH_CONNTRACK",
  xt_comment: "NETFILTER_XT_MATCH_COMMENT",
};
const getKernelOption = (name: string): string => KERNEL_OPTIONS[name] ?? name.toUpperCase();
const SECONDS_FOR_MIRROR = 10;

const systemScript = (tools: readonly string[]): Script => sh`echo "time $(date +%s)"
set -- $(uname -srm)
kernel=\${2:-} machine=\${3:-}
printf '%s\n' "system \${1:-}" "kernel $kernel" "machine $machine" "hostname $(uname -n)"
show os /etc/os-release
cat /proc/sys/kernel/random/boot_id /etc/machine-id | say identity
[ -d /run/systemd/system ] && systemctl --version | { read -r line; echo "systemd $line"; }
for tool in ${[...TOOLS, ...tools]}; do command -v "$tool" >/dev/null || echo "missing $tool"; done
while read -r key size _; do [ "$key" != MemTotal: ] || { echo "memory $size"; break; }; done </proc/meminfo
for file in /boot/firmware/current/cmdline.txt /boot/firmware/cmdline.txt /boot/cmdline.txt; do
[ -f "$file" ] && echo "cmdline $file"
done
if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
echo 'cgroups 2'
read -r names </sys/fs/cgroup/cgroup.controllers
for name in $names; do echo "controller $name"; done
else
echo 'cgroups 1'
cut -d: -f2 /proc/self/cgroup | tr ',' '\n' | say controller
fi
show selinux /sys/fs/selinux/enforce
[ -d /usr/share/selinux/packages ] && ls /usr/share/selinux/packages | say policy`;

const networkScript = sh`ip -o addr show | say address
ip -o link show | say link
ip -o -4 route show default | say route
ip -o -6 route show default | say route6
ss -lntp | say listener
${firewallFactsScript}`;

// A module is present if it is loaded, built in, or on disk. Without a module index its state is unknown.
const modulesScript = (names: readonly string[]): Script => sh`index=/lib/modules/$kernel
is_built_in() {
[ "\${options+read}" ] || options=$({ gzip -dc /proc/config.gz; cat "/boot/config-$kernel"; } | grep -E ${`^CONFIG_(${names.map(getKernelOption).join("|")})=y`})
case $options in *"CONFIG_$1=y"*) ;; *) false ;; esac
}
module() {
if [ -d "/sys/module/$1" ] || grep -qw "$1" /proc/filesystems ||
grep -qE "/$1\.ko[^/ ]*(:|$)" "$index/modules.builtin" "$index/modules.dep" || is_built_in "$2"; then
echo "module $1 present"
elif [ -f "$index/modules.dep" ]; then echo "module $1 missing"
else echo "module $1 unknown"
fi
}
${names.map((name) => sh`module ${name} ${getKernelOption(name)}`)}`;

const installedScript = (layout: Layout): Script =>
  sh`${isTraceFunction}
for path in ${layout.traces}; do is_trace "$path" && echo "trace $path"; done
for path in ${layout.overwrites}; do [ -e "$path" ] && echo "taken $path"; done
for path in ${layout.caFiles}; do [ -s "$path" ] && echo "authority $path"; done
[ -d ${layout.datastore} ] && echo 'datastore yes'
${tokenDigestScript(layout)}
set -- k3s k3s-agent rke2-server rke2-agent kubelet k0scontroller k0sworker snap.microk8s.daemon-kubelite
systemctl is-active "$@" | for unit; do
read -r state
case $state in active | activating) echo "running $unit" ;; esac
done
[ -s /etc/kubernetes/kubelet.conf ] && echo 'authority /etc/kubernetes/kubelet.conf'
for path in /opt/rke2/bin/rke2-uninstall.sh /usr/bin/rke2-uninstall.sh /usr/local/bin/*-uninstall.sh; do
[ -e "$path" ] && printf 'uninstaller %s\n' "$path"
done
${showRecordScript}`;

const disksScript = (layout: Layout): Script => sh`nearest() {
path=$1
while [ ! -e "$path" ]; do case $path in ?*/*) path=\${path%/*} ;; /*) path=/ ;; *) path=. ;; esac; done
echo "$path"
}
mounted() { findmnt -nr -o TARGET,OPTIONS -T "$(nearest "$2")" | { while read -r line; do last=$line; done; [ "\${last:-}" ] && printf '%s\n' "mount $1 $last"; }; }
df -Pk "$(nearest ${layout.imagesDir})" | { read -r _ && say disk; }
mounted data ${getParentFolder(layout.imagesDir)}
mounted binary ${layout.binary}`;

const fetchChecksumsScript = ({ releaseUrls }: FactsQuery): Script => sh`${fetchFunction}
case \${machine:-$(uname -m)} in
${Object.entries(releaseUrls).map(([machine, url]) => sh`${machine}) url=${url} ;;`)}
*) url= ;;
esac
if [ -n "$url" ]; then
{ why=$(fetch "$url" - ${scaleTimeout(SECONDS_FOR_MIRROR)} 2>&1 >/dev/null); echo "release $? \${why:+$(echo "$why" | tr '\n' ' ' | cut -c1-300)}"; } &
fi`;

export const tryReleaseScript = (query: FactsQuery): Script => sh`set +e
${outboundScript(query.outbound)}
${fetchChecksumsScript(query)}
wait`;

// These probes wait on the network, so they run in parallel. Each prints one short line, which is an atomic write.
const reachabilityScript = ({ policy }: FactsQuery): Script => sh`${findRepository(policy)}
if [ -n "$repository" ] && [ "$(cat /sys/fs/selinux/enforce)" = 1 ] && [ ! -e ${`/usr/share/selinux/packages/${policy.file}`} ]; then
{ fetch "$repository/repodata/repomd.xml" - ${scaleTimeout(SECONDS_FOR_MIRROR)} >/dev/null && echo 'policy-source yes'; } &
fi
wait`;

/** Gathers all facts in one round trip. It leaves nothing behind. */
export const factsScript = (query: FactsQuery): Script => sh`set +e
exec 2>/dev/null
${reportFunctions}
${systemScript(query.tools)}
${networkScript}
${modulesScript(query.modules)}
${installedScript(query.layout)}
${listDropInsScript(query.layout)}
${disksScript(query.layout)}
${runtimeFactsScript(query.layout)}
${outboundScript(query.outbound)}
${fetchChecksumsScript(query)}
${reachabilityScript(query)}
true`;
