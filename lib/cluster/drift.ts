import { isExpiring, type ServiceState } from "../host/observe";
import type { Node } from "../spec/node";

/** What has happened to an installed node behind the program's back. A restart repairs each of these. */
export function driftOf(node: Node, state: ServiceState, unregistered: boolean): string | undefined {
  if (!state.active) return "its service is not running";
  if (state.revision === undefined) {
    const other = state.binaryVersion !== undefined && state.binaryVersion !== (state.version ?? node.version);
    return other ? `its binary is ${state.binaryVersion}` : "its binary, config or unit was changed";
  }
  if (unregistered) return "its Node was deleted";
  return isExpiring(state.expires) ? `its certificates end on ${state.expires?.slice(0, 10)}` : undefined;
}
