import { randomBytes } from "node:crypto";
import { type Diagnostic, error } from "../../diagnostics/diagnostic";
import type { Settings } from "../../spec/pool";
import { type Operation, OPERATIONS, type Requests, type Rounds } from "../../spec/upkeep";
import { orNothing } from "../../spec/values";
import type { GateRequest, Tokens } from "./request";

/** Rotations and restores are asked for by a change in the program, and each change asks once. */
export interface Upkeep {
  readonly requests?: Requests;
  readonly rounds?: Rounds;
  /** The operations that this run is the first to see. */
  readonly fresh: readonly Operation[];
}

export function settleUpkeep({ before }: GateRequest, { rotate, restore }: Settings, known: boolean): Upkeep {
  const { requests: earlier = {}, rounds = {} } = before?.cluster ?? {};
  // Taking `rotate` out asks for nothing. Taking `restore` out lets the same snapshot be asked for again.
  const given = Object.fromEntries(Object.entries(rotate ?? {}).filter(([, value]) => value !== undefined));
  const requests: Requests = known ? { ...earlier, ...given, restore: restore?.snapshot } : earlier;
  // A new cluster has nothing to rotate.
  const fresh = OPERATIONS.filter(
    (name) => requests[name] !== undefined && requests[name] !== earlier[name] && (before || name === "restore"),
  );
  return {
    requests: orNothing(requests),
    rounds: orNothing({ ...rounds, ...Object.fromEntries(fresh.map((name) => [name, (rounds[name] ?? 0) + 1])) }),
    fresh,
  };
}

export function settleTokens(
  { before, adoptee }: GateRequest,
  given: string | undefined,
  fresh: readonly Operation[],
): { tokens: Tokens; found: Diagnostic[] } {
  const rotating = fresh.includes("token");
  const token = given ?? (rotating ? undefined : (before?.token ?? adoptee?.token)) ?? randomBytes(32).toString("hex");
  const former = before?.token === undefined || before.token === token ? [] : [before.token];
  const found: Diagnostic[] = [];
  if (rotating && former.length === 0) {
    const observed = "This asks for a new token, and `token` is still the old one.";
    found.push(
      error("spec/invalid", observed, "Change `token` too, or remove it to have one generated.", {
        property: "rotate.token",
      }),
    );
  }
  if (fresh.includes("restore") && given === undefined && (rotating || before === undefined)) {
    const observed = "A snapshot can be read only with the token that its cluster had, and this one would be new.";
    found.push(
      error("restore/wrong-token", observed, "Set `token` to that cluster's `token` output.", { property: "token" }),
    );
  }
  const formerTokens = [...new Set([...former, ...(before?.formerTokens ?? [])])].filter((one) => one !== token);
  return {
    tokens: {
      token,
      // Workers that were not adopted still have the password that they joined with.
      agentToken: former.length > 0 ? undefined : (before?.agentToken ?? adoptee?.agentToken),
      formerTokens: formerTokens.length > 0 ? formerTokens : undefined,
    },
    found,
  };
}
