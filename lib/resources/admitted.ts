import type { Node, NodeSecrets, NodeSpec } from "../spec/node";
import { isRecord } from "../spec/values";
import { opened } from "./packing";
import type { GateSecrets, GateSpec } from "./state";

// The program reads a gate's outputs here, without the schemas, which are slow to load. The provider wrote them
// through those schemas, and parses them again wherever they come back to it.

export function joined(specs: readonly NodeSpec[], secrets: readonly NodeSecrets[]): Node[] {
  return specs.flatMap((spec, index) => (secrets[index] ? [{ ...spec, ...secrets[index] }] : []));
}

const isGateSpec = (value: unknown): value is GateSpec =>
  isRecord(value) && isRecord(value.cluster) && Array.isArray(value.ids) && Array.isArray(value.nodes);
const isGateSecrets = (value: unknown): value is GateSecrets => isRecord(value) && Array.isArray(value.nodes);

/** What a gate admitted. Mocks that know nothing of gates give nothing. */
export function admittedIn(outputs: Record<string, unknown>): { spec?: GateSpec; secrets?: GateSecrets } {
  const { spec, secrets } = opened(outputs);
  return { spec: isGateSpec(spec) ? spec : undefined, secrets: isGateSecrets(secrets) ? secrets : undefined };
}
