import { runGate } from "../cluster/gate";
import { Releases } from "../cluster/releases";
import type { Diagnostic } from "../diagnostics/diagnostic";
import { Fleet } from "../host/fleet";
import type { Options } from "./options";

/** Runs a preview's gate on the machines, as if they were to be one pool of a new cluster. */
export async function doctor({
  machines,
  distribution,
  role,
  version,
  mirror,
  waive = [],
  timeout,
}: Options): Promise<Diagnostic[]> {
  const fleet = new Fleet();
  try {
    const { diagnostics } = await runGate(
      { fleet, releases: new Releases(), progress: () => undefined, report: () => undefined },
      {
        pool: "doctor",
        role,
        preview: true,
        standalone: true,
        args: {
          distribution,
          version,
          mirror,
          preflight: { waive },
          timeouts: { connect: timeout },
          machines: machines.map(({ access }) => access),
        },
        others: [],
        namedHosts: [],
        mayBeBooting: () => false,
      },
    );
    return diagnostics.map((found): Diagnostic => {
      const index = /^machines\[(\d+)\]/.exec(found.where.property ?? "")?.[1];
      const host = index === undefined ? undefined : machines[Number(index)]?.given;
      // Nobody asked for a release, so the lack of one is no fault of the machines.
      const unasked = found.code === "release/unavailable" && version === undefined && mirror === undefined;
      return { ...found, severity: unasked ? "warning" : found.severity, where: host === undefined ? {} : { host } };
    });
  } finally {
    await fleet.close();
  }
}
