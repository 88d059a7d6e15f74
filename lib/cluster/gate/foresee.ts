import type { Code } from "../../diagnostics/codes";
import { type Diagnostic, isError } from "../../diagnostics/diagnostic";
import { isRecord } from "../../spec/parse";
import { quietRun } from "../run";
import { runGate } from ".";
import type { GateRequest } from "./request";

export type PoolSketch = Pick<GateRequest, "pool" | "role" | "args" | "controller" | "source">;

/** `ifNew` marks what is an error only for a pool that has never run, which the program cannot tell. */
export type Foreseen = Diagnostic & { readonly ifNew?: true };

/** A pool may run with a key already, and a cluster that has run has a token to restore with. */
const NEEDS_HISTORY: readonly Code[] = ["config/unknown-key", "restore/wrong-token"];

/** The errors that a static preview would find in a control plane, which comes first, and its pools. It dials nothing. */
export async function foresee(pools: readonly PoolSketch[]): Promise<Foreseen[]> {
  const run = quietRun();
  const errors: Foreseen[] = [];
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
    for (const found of verdict.diagnostics.filter(isError)) {
      if (!NEEDS_HISTORY.includes(found.code)) errors.push(found);
      // Only a cloud's own pools are known to be new when the cloud is.
      else if (pool.source) errors.push({ ...found, ifNew: true });
    }
  }
  return errors;
}
