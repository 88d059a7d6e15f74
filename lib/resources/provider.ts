import { agent } from "./agent";
import { host } from "./host";
import { type Provider, providerFor } from "./lifecycle";
import { manifests } from "./manifests";
import { preflight, refusal } from "./preflight";
import { quorum } from "./quorum";
import { readiness } from "./readiness";
import type { Kind } from "./stub";

const providers: Readonly<Record<Kind, Provider>> = {
  Preflight: preflight,
  Refusal: refusal,
  Host: providerFor(host),
  Quorum: providerFor(quorum),
  Agent: providerFor(agent),
  Manifests: providerFor(manifests),
  Readiness: providerFor(readiness),
};

/** What the stub in every stack's state calls, by this name and at this path. It is not meant for programs. */
export const load = (kind: Kind): Provider => providers[kind];
