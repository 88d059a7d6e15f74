import { killScriptOnHangUp } from "./hang-up";
import type { Layout } from "./layout";
import { Report, reportFunctions } from "./report";
import { type Script, sh } from "./shell";
import type { Step } from "./step";
import { scaleTimeout } from "./timeout-scale";

// The probe is a static pod, because that needs no rights in the API and no scheduler. It runs the sandbox image, which
// every node has. That image has no shell, so the machine's own bash sends DNS queries from the pod's network namespace.

export const PROBE_MANIFEST = "kubewright-probe.json";
const START_SECONDS = 60;
const QUERY_SECONDS = 2;
const ROUNDS = 3;
/** Ends a pod whose manifest a power cut has left. */
const POD_LIFETIME_SECONDS = 900;
const IMAGE_PLACEHOLDER = "@image@";
/** Matches the image in the config of containerd 1 and of containerd 2. */
const SANDBOX_IMAGE = String.raw`s|^ *sandbox\(_image\)\? *= *["']\([A-Za-z0-9./:@_-]*\)["'].*|\2|p`;

export interface PodProbe {
  /** The pod's name, which no earlier probe has had. */
  readonly name: string;
  /** Where the kubelet looks for static pods. */
  readonly folder: string;
  /** The kubelet's root folder, and how many pods it admits. */
  readonly kubeletDir: string;
  readonly maxPods: number;
  /** The address of a DNS pod on another node. */
  readonly peer?: string;
  /** How long the pod may take to start, and how often its queries may fail. */
  readonly startSeconds?: number;
  readonly rounds?: number;
}

export type ProbeResult =
  | { readonly kind: "passed" }
  | { readonly kind: "impossible"; readonly missing: string }
  | { readonly kind: "no-pod"; readonly log: string }
  | { readonly kind: "peer-silent" }
  | { readonly kind: "large-lost"; readonly mtu: string }
  | { readonly kind: "service-silent" | "unresolved"; readonly nameserver: string; readonly name: string };

/** Policies for users' namespaces do not reach kube-system. The pod meets Pod Security's `restricted` all the same. */
const buildPod = (name: string): object => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, namespace: "kube-system" },
  spec: {
    activeDeadlineSeconds: POD_LIFETIME_SECONDS,
    terminationGracePeriodSeconds: 1,
    enableServiceLinks: false,
    tolerations: [{ operator: "Exists" }],
    securityContext: { runAsNonRoot: true, runAsUser: 65535, seccompProfile: { type: "RuntimeDefault" } },
    containers: [
      {
        name: "probe",
        image: IMAGE_PLACEHOLDER,
        imagePullPolicy: "IfNotPresent",
        // The script finds the pod's process by this.
        env: [{ name: "KUBEWRIGHT_PROBE", value: name }],
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
      },
    ],
  },
});

/**
 * Sets `$pid` to the pod's process. The kubelet ends the pod when the script's exit removes its manifest. A full node is
 * left alone, because its kubelet would evict another pod to make room for a static one.
 */
function startPodScript(layout: Layout, probe: PodProbe): Script {
  const { name, folder, kubeletDir, maxPods, startSeconds = START_SECONDS } = probe;
  const [manifest, draft] = [`${folder}/${PROBE_MANIFEST}`, `${folder}/.${PROBE_MANIFEST}`];
  const [head = "", tail = ""] = JSON.stringify(buildPod(name)).split(IMAGE_PLACEHOLDER);
  return sh`for tool in bash nsenter; do command -v "$tool" >/dev/null || { echo "missing $tool"; exit; }; done
[ "$(ls ${`${kubeletDir}/pods`} 2>/dev/null | wc -l)" -lt ${maxPods} ] || { echo 'missing room for one more pod'; exit; }
image=$(sed -n ${SANDBOX_IMAGE} ${`${layout.dataDir}/agent/etc/containerd/config.toml`} 2>/dev/null || true)
[ -n "$image" ] || { echo "missing the distribution's own containerd"; exit; }
mkdir -p ${folder}
exec 8<${folder}
flock 8
trap ${sh`rm -f ${manifest} ${draft}`.source} EXIT
printf '%s' ${head} "$image" ${tail} >${draft}
mv -fT ${draft} ${manifest}
now() { read -r now _ </proc/uptime && now=\${now%.*}; }
now && end=$((now + ${startSeconds}))
while sleep 0.25; do
  pid=$(grep -lsxzF ${`KUBEWRIGHT_PROBE=${name}`} /proc/[0-9]*/environ) || true
  pid=\${pid#/proc/} && pid=\${pid%%/*}
  [ -z "$pid" ] || break
  now && [ "$now" -ge "$end" ] || continue
  echo 'failed no-pod'
  { journalctl -q -o cat -n 2000 -u ${layout.unit}; tail -q -n 2000 /dev/null ${layout.logFiles}; } 2>/dev/null |
    grep -F ${name} | grep -i err | tail -n 1 | say log
  exit
done`;
}

/** `ask ADDRESS DD_OPTION...` prints the reply's count of answers, or nothing if no reply comes. */
const queryScript: Script = sh`resolver=/proc/$pid/root/etc/resolv.conf
nameserver=$(sed -n 's/^nameserver //p' "$resolver" | head -n 1)
name=kubernetes.default.$(sed -n 's/^search [^ ]* \([^ ]*\).*/\1/p' "$resolver")
printf '%s\n' "nameserver $nameserver" "name $name"
query='\113\127\001\000\000\001\000\000\000\000\000\000'
for label in $(echo "$name" | tr . ' '); do query=$query$(printf '\\%03o%s' "\${#label}" "$label"); done
case $nameserver in *:*) query=$query'\000\000\034\000\001' ;; *) query=$query'\000\000\001\000\001' ;; esac
inside() { nsenter -t "$pid" -n "$@"; }
ask() {
  printf "$query" | inside timeout ${scaleTimeout(QUERY_SECONDS)} bash -c \
    'exec 3<>"/dev/udp/$0/53" && dd count=1 iflag=fullblock "$@" >&3 && dd count=1 <&3' "$@" 2>/dev/null |
    od -An -tu1 -j7 -N1 2>/dev/null | tr -d ' '
}`;

/** The second query is padded to the MTU that the pod believes in. A route's MTU goes before its interface's. */
const askPeerScript = (peer: string): Script => sh`[ -n "$(ask ${peer})" ] || { echo 'failed peer-silent'; return; }
route=$(inside ip -o route get ${peer})
device=\${route#* dev }
mtu=$({ echo "$route"; inside ip -o link show "\${device%% *}"; } | sed -n 's/.* mtu \([0-9][0-9]*\).*/\1/p' | head -n 1)
[ -n "$(ask ${peer} conv=sync bs=$((mtu - ${peer.includes(":") ? 48 : 28})))" ] ||
  { printf '%s\n' 'failed large-lost' "mtu $mtu"; return; }`;

export function probePodStep(layout: Layout, probe: PodProbe, timeoutScale: number): Step {
  const script = sh`${reportFunctions}
${startPodScript(layout, probe)}
${queryScript}
check() {
${probe.peer === undefined ? [] : askPeerScript(probe.peer)}
case $(ask "$nameserver") in '') echo 'failed service-silent' ;; 0) echo 'failed unresolved' ;; esac
}
for round in $(seq ${probe.rounds ?? ROUNDS}); do
  [ "$round" = 1 ] || sleep 1
  found=$(check)
  [ -n "$found" ] || { echo 'passed yes'; exit; }
done
echo "$found"`;
  // Another probe of the same machine may hold the lock for as long again.
  const seconds = 2 * (START_SECONDS + 30 * timeoutScale);
  return { name: "probe the pod network", script: killScriptOnHangUp(script), seconds, timeout: "connect" };
}

export function parseProbe(output: string): ProbeResult {
  const report = new Report(output);
  const read = (key: string): string => report.one(key) ?? "";
  if (report.has("passed")) return { kind: "passed" };
  if (report.has("missing")) return { kind: "impossible", missing: read("missing") };
  const kind = read("failed");
  if (kind === "peer-silent") return { kind };
  if (kind === "large-lost") return { kind, mtu: read("mtu") };
  if (kind === "service-silent" || kind === "unresolved")
    return { kind, nameserver: read("nameserver"), name: read("name") };
  return { kind: "no-pod", log: read("log") };
}
