import * as pulumi from "@pulumi/pulumi";
import { pack } from "../resources/packing";
import type { ChildArgs, Kind } from "../resources/stub";
import { isRecord } from "../spec/values";

/**
 * What a preview shows of the children that grow with a pool. The rest of their inputs is packed, since each field
 * costs the program, the engine and the provider time in every run.
 */
const SHOWN: Partial<Record<Kind, readonly string[]>> = {
  Host: ["host", "version"],
  Agent: ["host", "name", "privateAddress", "version", "labels", "taints", "rounds"],
  Readiness: ["clusterId", "controller", "kubeconfig"],
};

export function folded(kind: Kind, args: ChildArgs): ChildArgs {
  const shown = SHOWN[kind];
  if (shown === undefined) return args;
  const halves = pulumi.all([args.spec]).apply(([spec]) => {
    const fields = Object.entries(isRecord(spec) ? spec : {});
    const half = (isShown: boolean): object =>
      Object.fromEntries(fields.filter(([name]) => shown.includes(name) === isShown));
    return { open: half(true), rest: half(false) };
  });
  return {
    ...args,
    spec: halves.apply(({ open }) => open),
    secrets: pulumi
      .all([halves, args.secrets])
      .apply(([{ rest }, secrets]) => ({ packed: pack({ spec: rest, secrets }) })),
  };
}
