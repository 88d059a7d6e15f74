import * as z from "zod";
import { type Diagnostic, DiagnosticError, diagnosticsOf, within } from "../../../diagnostics/diagnostic";
import { salvage } from "../../../spec/parse";
import { complete } from "./complete";
import type { Environment } from "./environment";
import { type Credential, type Field, login as loginFields, SECRETS } from "./login";
import { disagreements, merge, saysWhoAndWhere } from "./merge";
import { entrySource, environmentSource, type Source, sourceOf } from "./sources";

export const credentialArgs = z.strictObject({
  ...loginFields.shape,
  insecure: z.boolean().optional(),
  cloud: z.string().optional(),
  cloudsFile: z.string().optional(),
});

/** There is no credential where something was found that rules one out. */
export interface Resolved {
  readonly credential?: Credential;
  readonly found: readonly Diagnostic[];
}

/** The cloud's credentials: from its arguments, then a clouds.yaml entry, then the `OS_*` variables. */
export const resolveOwn = (args: unknown, env: Environment): Promise<Resolved> =>
  resolveFrom(args, env, undefined, async (given, search) => {
    const name = search.name === undefined && !saysWhoAndWhere(given) ? env.OS_CLOUD?.trim() : undefined;
    return [...(name ? [await entrySource({ ...search, name }, true)] : []), environmentSource(env)];
  });

/** What `controllerCredentials` leaves out is the cloud's. It takes nothing from the `OS_*` variables itself. */
export const resolveController = (args: unknown, own: Credential, env: Environment): Promise<Resolved> =>
  resolveFrom(args, env, "controllerCredentials", (_given, { name }) => {
    const title = (field: Field): string => (SECRETS.includes(field) ? own.origin : "the cloud's credentials");
    return Promise.resolve([sourceOf(own.login, title, Boolean(name))]);
  });

async function resolveFrom(
  args: unknown,
  env: Environment,
  property: string | undefined,
  fallbacks: (
    given: readonly Source[],
    search: { name?: string; file?: string; region?: string; env: Environment },
  ) => Promise<Source[]>,
): Promise<Resolved> {
  const found: Diagnostic[] = [];
  const placed = (): Diagnostic[] => found.map((one) => within(property ? { property } : {}, one));
  try {
    const { value, problems } = salvage(credentialArgs, args);
    if (problems.length > 0) throw new DiagnosticError(...problems);
    const { cloud: name, cloudsFile: file, insecure, ...fields } = value;
    const search = { name, file, region: fields.region || undefined, env };
    const title = (field: Field): string => `\`${[property ?? [], field].flat().join(".")}\``;
    const given = [
      sourceOf({ ...fields, insecure: insecure?.toString() }, title, false),
      ...(name ? [await entrySource({ ...search, name }, false)] : []),
    ];
    const sources = [...given, ...(await fallbacks(given, search))];
    const merged = merge(sources);
    // The controller's credentials are meant to differ from the cloud's.
    found.push(...disagreements(merged, property ? given : sources));
    const login = await complete(merged, sources);
    const origin = merged.sourceOf(merged.secretField)?.title(merged.secretField) ?? "";
    return { credential: { login, origin, property }, found: placed() };
  } catch (thrown) {
    found.push(...diagnosticsOf(thrown));
    return { found: placed() };
  }
}
