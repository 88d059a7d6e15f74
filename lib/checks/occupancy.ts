import { type Diagnostic, error, warning } from "../diagnostics/diagnostic";
import { listed } from "../diagnostics/format";
import type { Facts } from "../host/facts";
import { record } from "../host/layout";
import { quote } from "../host/shell";
import { ownClaim, type Wanted } from "./wanted";

/** Is something else already there: another cluster, the remains of one, or a program on our ports? */
export function checkOccupancy(facts: Facts, wanted: Wanted): Diagnostic[] {
  const own = ownClaim(facts, wanted);
  if (own?.nodeName !== undefined || facts.existing) return [];
  const occupant = own ? undefined : occupantOf(facts);
  return occupant?.code === "cluster/foreign"
    ? [occupant]
    : [...(occupant ? [occupant] : []), ...busyPorts(facts, wanted)];
}

function occupantOf({ claim, installed, sudoRefusal }: Facts): Diagnostic | undefined {
  const { traces, running, authorities, uninstallers } = installed;
  const uninstaller = claim ? record.uninstall : uninstallers.find((path) => /k3s|rke2/.test(path));
  const removal = `sudo ${uninstaller ? quote(uninstaller) : `rm -rf ${traces.map(quote).join(" ")}`}`;
  const foreign = (evidence: string, how: string): Diagnostic =>
    error(
      "cluster/foreign",
      `The machine belongs to another cluster: ${evidence}.`,
      `Use another machine, or take this one out of that cluster first${how}`,
    );
  const byHand = uninstaller
    ? `. If that cluster is gone, run this on it, which deletes the node's data:\n${removal}`
    : ".";

  if (claim) return foreign(`it was claimed as ${claim.owner ?? "a node"} of cluster ${claim.clusterId}`, byHand);
  // kubeadm's package enables a kubelet, which exits and restarts until the machine joins something.
  if (running.join() === "kubelet" && authorities.length === 0 && traces.length === 0) {
    const fix = "If it is not needed, run this on the machine:\nsudo systemctl disable --now kubelet";
    return warning("host/leftovers", "A kubelet service is on, though it has joined no cluster.", fix);
  }
  // A unit that restarts for ever for want of certificates is a leftover, not a member.
  const whole = authorities.length > 0 && (running.length > 0 || traces.some((path) => path.endsWith(".service")));
  // Only root sees the certificates, so without it a whole node would look like leftovers that may be deleted.
  if (whole || (running.length > 0 && (traces.length === 0 || sudoRefusal))) {
    const adoptable = running.some((unit) => /k3s|rke2/.test(unit))
      ? "\nTo take that cluster over as it is, set `adopt`."
      : "";
    return foreign(
      running.length > 0 ? `${listed(running)} is running` : `it has ${listed(authorities)}`,
      byHand + adoptable,
    );
  }
  if (traces.length === 0 || sudoRefusal) return undefined;
  return error(
    "host/leftovers",
    `An earlier install was not fully removed. These are still there:\n${traces.join("\n")}`,
    `Nothing is wiped unasked. If none of it is needed, run this on the machine:\n${running.map((unit) => `sudo systemctl disable --now ${unit}\n`).join("")}${removal}`,
  );
}

function busyPorts({ listeners }: Facts, { distribution, role, config }: Wanted): Diagnostic[] {
  const busy = distribution
    .ports(role, config)
    .flatMap((port) => listeners.find((listener) => listener.port === port) ?? []);
  if (busy.length === 0) return [];
  const described = busy.map(({ port, process }) => (process ? `${port} (${process})` : String(port)));
  return [
    error(
      "host/port-busy",
      `Something already listens on TCP ${listed(described)}, which each ${role} needs.`,
      "Stop that program, or move it to another port.",
    ),
  ];
}
