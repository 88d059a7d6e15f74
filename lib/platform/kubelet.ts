import { type Eviction, type Kubelet, kubelet, type Reserved } from "../spec/kubelet";
import { overlay, pairList, pairs, type Part } from "./part";

export const mergeKubelet = (pool: Kubelet = {}, machine: Kubelet = {}): Kubelet =>
  kubelet.parse(overlay(pool, machine));

const resources = ({ ephemeralStorage, ...rest }: Reserved = {}): string | undefined =>
  pairList({ ...rest, "ephemeral-storage": ephemeralStorage });

const signals = (eviction: Eviction, value = (given: string): string => given): Record<string, string> =>
  Object.fromEntries(
    Object.entries({
      "memory.available": eviction.memoryAvailable,
      "nodefs.available": eviction.nodefsAvailable,
      "nodefs.inodesFree": eviction.nodefsInodesFree,
      "imagefs.available": eviction.imagefsAvailable,
      "pid.available": eviction.pidAvailable,
    }).flatMap(([signal, given]) => (given === undefined ? [] : [[signal, value(given)]])),
  );

// The flag replaces all thresholds, so one for memory alone would switch off the distribution's for the disks.
const DEFAULT_HARD: Eviction = { nodefsAvailable: "5%", imagefsAvailable: "5%" };
const DEFAULT_GRACE_SECONDS = 90;

export function kubeletParts(given: Kubelet): Part[] {
  const { evictionHard, evictionSoft = {}, evictionSoftGraceSeconds: grace = DEFAULT_GRACE_SECONDS } = given;
  const byOption = {
    maxPods: { "max-pods": given.maxPods },
    systemReserved: { "system-reserved": resources(given.systemReserved) },
    kubeReserved: { "kube-reserved": resources(given.kubeReserved) },
    evictionHard: { "eviction-hard": evictionHard && pairList(signals({ ...DEFAULT_HARD, ...evictionHard }), "<") },
    evictionSoft: {
      "eviction-soft": pairList(signals(evictionSoft), "<"),
      "eviction-soft-grace-period": pairList(signals(evictionSoft, () => `${grace}s`)),
    },
    featureGates: { "feature-gates": pairList(given.featureGates) },
    extraArgs: given.extraArgs,
  };
  return Object.entries(byOption).map(([option, flags]) => ({
    option: `kubelet.${option}`,
    flags: { "kubelet-arg": pairs(flags) },
  }));
}
