import type { Probed } from "../probe";
import type { Run } from "../run";
import { type Entry, readEntries } from "./entries";
import { examine, type Examined } from "./examine";
import type { GateRequest } from "./request";
import { settle, type Settled } from "./settle";
import { doubtsToken, tokenToGoBackTo } from "./succession";

/** A pool's arguments and its machines, before the rules across them run. */
export interface Inquiry {
  readonly request: GateRequest;
  readonly settled: Settled;
  readonly entries: readonly Entry[];
  readonly examined: readonly Examined[];
}

/** What only the machines could say: an adopted cluster's token and version, or the token from before a failed restore. */
function revised({ request, settled, examined }: Inquiry): GateRequest | undefined {
  const { before, role } = request;
  const adoptee = examined.find(({ facts }) => facts?.existing)?.facts?.existing;
  if (adoptee && role === "server" && !before) return { ...request, adoptee };
  const token = tokenToGoBackTo(request, settled, examined);
  return before && token ? { ...request, before: { ...before, token } } : undefined;
}

/** Settles the arguments and probes the machines. Where those revise the request, it is settled again on the same facts. */
export async function inquire(run: Run, given: GateRequest): Promise<Inquiry> {
  const probes = new Map<number, Probed>();
  const pass = async (request: GateRequest): Promise<Inquiry> => {
    const settled = await settle(run, request);
    const entries = readEntries(request, settled);
    const examined = await examine(run, request, settled, entries, doubtsToken(request, settled), probes);
    return { request, settled, entries, examined };
  };
  const first = await pass(given);
  const request = revised(first);
  return request ? pass(request) : first;
}
