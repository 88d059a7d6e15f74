import { z } from "zod";
import { labels } from "./kubernetes";

export const UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized";

export const toleration = z.strictObject({
  key: z.string().optional(),
  operator: z.enum(["Exists", "Equal"]).optional(),
  value: z.string().optional(),
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
  tolerationSeconds: z.number().int().optional(),
});
export type Toleration = z.infer<typeof toleration>;

/** The arguments of a CloudControllerManager, apart from its cloud. */
export const controllerArgs = z.strictObject({
  version: z
    .string()
    .regex(/^v\d+\.\d+\.\d+(-[\w.]+)?$/, "A version reads like v1.30.1.")
    .optional(),
  csi: z.boolean().optional(),
  nodeSelector: labels.optional(),
  tolerations: z.array(toleration).optional(),
});

export const scheduling = z.object({
  nodeSelector: z.record(z.string(), z.string()),
  tolerations: z.array(toleration),
});
export type Scheduling = z.infer<typeof scheduling>;

/** Where a controller's pods are found, to ask them why a node keeps its taint. */
export const controllerPods = z.object({ namespace: z.string(), selector: z.string() });
export type ControllerPods = z.infer<typeof controllerPods>;

/**
 * Who takes the uninitialized taint off the nodes. Where this is absent, the distribution's own controller does.
 * "elsewhere" is one that another stack has deployed already.
 */
export const controller = z.union([z.literal("self-managed"), z.literal("elsewhere"), controllerPods]);
export type Controller = z.infer<typeof controller>;
