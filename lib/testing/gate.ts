import type { Assumed, Verdict } from "../cluster/gate/request";
import { runGate } from "../cluster/gate";
import { quietRun } from "../cluster/run";
import type { Props } from "../resources/operation";
import { requestIn } from "../resources/preflight";
import { isIp } from "../spec/address";
import type { Survey } from "../spec/node";
import { isRecord } from "../spec/parse";
import type { Addresses } from "./addresses";

/** What a channel is taken to have. */
const VERSIONS = new Map<unknown, string>([
  ["k3s", "v1.34.3+k3s1"],
  ["rke2", "v1.34.3+rke2r1"],
]);

const pinned = (args: unknown): unknown =>
  isRecord(args) && args.version === undefined && VERSIONS.has(args.distribution)
    ? { ...args, channel: undefined, version: VERSIONS.get(args.distribution) }
    : args;

function surveyOf({ host, name, privateAddress }: Assumed, next: Addresses): Survey {
  return {
    machineId: `mock-${next.number()}`,
    nodeName: name ?? host.toLowerCase().replaceAll(":", "-"),
    reachedAt: host,
    address: privateAddress ?? (isIp(host) ? host : next.private()),
    architecture: "amd64",
    offline: false,
    selinux: false,
    pins: {},
    loginKeys: {},
  };
}

/** Runs a pool's real gate as a static preview does, and takes each machine for a sound one. */
export function assumeSound(inputs: Props, next: Addresses): Promise<Verdict> {
  const request = requestIn(inputs);
  const run = quietRun();
  return runGate(run, {
    ...request,
    args: pinned(request.args),
    preview: true,
    offline: true,
    assume: (machine) => surveyOf(machine, next),
  });
}
