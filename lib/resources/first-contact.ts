import * as z from "zod";
import { makeContact, type NewVm } from "../cluster/first-contact";
import { access } from "../spec/access";
import { DEFAULT_TIMEOUTS, timeouts } from "../spec/pool";
import type { Handler } from "./lifecycle";
import { keyPair } from "./state";

const inputs = z.object({
  spec: z.object({
    name: z.string(),
    providerId: z.string(),
    privateAddress: z.string().optional(),
    timeouts: timeouts.catch({}),
  }),
  secrets: z.object({ access, lastingKey: keyPair }),
});

type Inputs = z.infer<typeof inputs>;

export const vmIn = ({ spec, secrets }: Inputs): NewVm & { readonly name: string } => ({
  ...secrets,
  name: spec.name,
  privateAddress: spec.privateAddress,
  where: { resource: `VM ${JSON.stringify(spec.name)}`, host: secrets.access.host },
  timeouts: { ...DEFAULT_TIMEOUTS, ...spec.timeouts },
});

/** Meets a new VM. It is done once for each VM, so only another VM calls for it again. */
export const firstContact: Handler<Inputs> = {
  inputs,
  significant: ({ spec }) => ({ providerId: spec.providerId }),
  converge: (run, change) => makeContact(run, vmIn(change.inputs)),
  drift: () => Promise.resolve(undefined),
  remove: () => Promise.resolve(),
};
