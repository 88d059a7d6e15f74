import * as pulumi from "@pulumi/pulumi";
import { error } from "../diagnostics/diagnostic";
import { format } from "../diagnostics/format";

/** For an argument that the resources are built from, and that therefore cannot wait for a gate. */
export function refuseArgument(
  component: pulumi.Resource,
  resource: string,
  property: string,
  expected: string,
  fix = "Pass the value itself, not an Output, made with the same copy of pulumi-kubewright.",
): never {
  throw new pulumi.ResourceError(
    format(error("spec/invalid", `This is not ${expected}.`, fix, { resource, property })),
    component,
    true,
  );
}
