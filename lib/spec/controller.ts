import * as z from "zod";
import { labels } from "./kubernetes";
import type { ControllerPods, Scheduling, Toleration } from "./placement";

export type { ControllerPods, Scheduling, Toleration };

export const UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized";

export const toleration = z.strictObject({
  key: z.string().optional(),
  operator: z.enum(["Exists", "Equal"]).optional(),
  value: z.string().optional(),
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
  tolerationSeconds: z.number().int().optional(),
}) satisfies z.ZodType<Toleration>;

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
}) satisfies z.ZodType<Scheduling>;

export const controllerPods = z.object({
  namespace: z.string(),
  selector: z.string(),
}) satisfies z.ZodType<ControllerPods>;

/**
 * Who takes the uninitialized taint off the nodes. Where this is absent, the distribution's own controller does.
 * "elsewhere" is one that another stack has deployed already.
 */
export const controller = z.union([z.literal("self-managed"), z.literal("elsewhere"), controllerPods]);
export type Controller = z.infer<typeof controller>;
