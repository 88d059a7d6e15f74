import { type Diagnostic, error } from "../diagnostics/diagnostic";
import type { Facts } from "../host/facts";
import { ownClaim, type Wanted } from "./wanted";

/** Would the install write over the user's files? An earlier install is reported as such. */
export function checkPaths(facts: Facts, wanted: Wanted): Diagnostic[] {
  const { taken = [], traces } = facts.installed;
  if (taken.length === 0 || traces.length > 0 || facts.existing || ownClaim(facts, wanted)?.nodeName) return [];
  return [
    error(
      "host/leftovers",
      `${wanted.distribution.title} would write over these, and an uninstall would remove them:\n${taken.join("\n")}`,
      'Give "data-dir" a folder of its own and "write-kubeconfig" a new file, or move these elsewhere.',
    ),
  ];
}
