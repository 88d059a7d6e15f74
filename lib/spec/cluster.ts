import { z } from "zod";
import { codes } from "../diagnostics/codes";
import { distributionName, timeouts } from "./pool";

export const traits = z.object({
  apiPort: z.number(),
  joinPort: z.number(),
  podCidrs: z.array(z.string()).readonly(),
  serviceCidrs: z.array(z.string()).readonly(),
  hasNetwork: z.boolean(),
  modules: z.array(z.string()).readonly(),
});

/** What the control plane's gate settles for the whole cluster. At preview, what is not known yet is absent. */
export const cluster = z.object({
  id: z.string(),
  name: z.string(),
  distribution: distributionName,
  version: z.string().optional(),
  /** The channel that `version` was resolved from. */
  channel: z.string().optional(),
  mirror: z.string().optional(),
  /** The API's URL, and whether the user chose it. */
  endpoint: z.object({ url: z.string(), given: z.boolean() }).optional(),
  traits: traits.optional(),
  /** What the pools inherit. */
  timeouts,
  preflight: z.object({ mode: z.enum(["full", "static"]), waive: z.array(z.enum(codes)) }),
});
export type Cluster = z.infer<typeof cluster>;
