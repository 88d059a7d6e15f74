import * as z from "zod";

/**
 * What a pool's gate remembers for its next run, and no other resource reads. It is stored encrypted, at each
 * `pulumi up`, and a change to it is no change to the stack. Every field is optional, since older state has none.
 */
export const memory = z.object({});
export type Memory = z.infer<typeof memory>;
