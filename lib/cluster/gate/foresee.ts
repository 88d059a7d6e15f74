import { type Diagnostic, isError } from "../../diagnostics/diagnostic";
import { Fleet } from "../../host/fleet";
import { isRecord } from "../../spec/parse";
import { Releases } from "../releases";
import { runGate } from ".";
import type { GateRequest } from "./request";

export type PoolSketch = Pick<GateRequest, "pool" | "role" | "args" | "controller" | "source">;

/** The errors that a static preview would find in a control plane, which comes first, and its pools. It dials nothing. */
export async function foresee(pools: readonly PoolSketch[]): Promise<Diagnostic[]> {
  const run = { fleet: new Fleet(), releases: new Releases(), progress: () => undefined, report: () => undefined };
  const errors: Diagnostic[] = [];
  let controlPlane: GateRequest["controlPlane"];
  for (const pool of pools) {
    const verdict = await runGate(run, {
      ...pool,
      controlPlane,
      preview: true,
      offline: true,
      others: [],
      namedHosts: [],
      mayBeBooting: () => false,
    });
    controlPlane ??= { cluster: verdict.cluster, ssh: isRecord(pool.args) ? pool.args.ssh : undefined, servers: [] };
    errors.push(...verdict.diagnostics.filter(isError));
  }
  return errors;
}
