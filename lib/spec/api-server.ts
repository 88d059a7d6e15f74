import { z } from "zod";
import { readMapping } from "./documents";
import { absolutePath, extraArgs, featureGates, keyed, namespaceName, text, together, url } from "./fields";
import {
  certificates,
  certificatesIn,
  hasWholeClient,
  isPair,
  keyIn,
  privateKey,
  tlsFields,
  WHOLE_CLIENT,
} from "./pem";

/** An object, or the same as YAML text. */
export const mapping = z.unknown().transform((given, context) => {
  const read = readMapping(given);
  if ("mapping" in read) return read.mapping;
  context.addIssue({ code: "custom", message: `It ${read.problem}.` });
  return z.NEVER;
});

const names = z.array(z.string()).optional();
const stages = z.array(z.enum(["RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"])).optional();

// The API server exits on a policy that it finds invalid, and ignores a misspelt field, which widens the rule.
const auditPolicy = z.strictObject({
  apiVersion: z.literal("audit.k8s.io/v1").default("audit.k8s.io/v1"),
  kind: z.literal("Policy").default("Policy"),
  metadata: z.unknown().optional(),
  omitStages: stages,
  omitManagedFields: z.boolean().optional(),
  rules: z
    .array(
      z
        .strictObject({
          level: z.enum(["None", "Metadata", "Request", "RequestResponse"]),
          users: names,
          userGroups: names,
          verbs: names,
          namespaces: names,
          resources: z
            .array(z.strictObject({ group: z.string().optional(), resources: names, resourceNames: names }))
            .optional(),
          nonResourceURLs: z.array(z.string().regex(/^(\*|\/[^*]*\*?)$/, "A URL reads like /healthz*.")).optional(),
          omitStages: stages,
          omitManagedFields: z.boolean().optional(),
        })
        .refine(
          (rule) => !rule.nonResourceURLs?.length || !(rule.resources?.length || rule.namespaces?.length),
          "A rule is for resources or for other URLs, not for both.",
        ),
    )
    .min(1, "A policy needs a rule."),
});

const count = z.number().int().min(0).max(100_000).optional();

const audit = z.strictObject({
  policy: mapping.pipe(auditPolicy).optional(),
  path: z.union([z.literal("-"), absolutePath], 'This is an absolute path, or "-".').optional(),
  maxAgeDays: count,
  maxBackups: count,
  maxSizeMiB: count,
});
export type Audit = z.infer<typeof audit>;

const oidc = z.strictObject({
  issuerUrl: url(/^https$/, "The issuer is an https URL with no user, query or fragment."),
  clientId: text,
  usernameClaim: text.optional(),
  usernamePrefix: text.optional(),
  groupsClaim: text.optional(),
  groupsPrefix: text.optional(),
  requiredClaims: keyed(
    (claim) => /^[^=\s\0]+$/.test(claim),
    "A claim's name has no '=' or white space.",
    // The API server trims the value.
    text.refine((value) => value === value.trim(), "A claim's value cannot start or end with white space."),
  ).optional(),
  caCert: certificates.optional(),
});
export type Oidc = z.infer<typeof oidc>;

const level = z.enum(["privileged", "baseline", "restricted"], 'A level is "privileged", "baseline" or "restricted".');

const podSecurity = z.strictObject({
  enforce: level,
  audit: level.optional(),
  warn: level.optional(),
  exemptNamespaces: z.array(namespaceName).optional(),
});
export type PodSecurity = z.infer<typeof podSecurity>;

export const apiServer = z.strictObject({
  audit: audit.optional(),
  oidc: oidc.optional(),
  secretsEncryption: z.boolean().optional(),
  podSecurity: podSecurity.optional(),
  featureGates: featureGates.optional(),
  extraArgs: extraArgs.optional(),
});
export type ApiServer = z.infer<typeof apiServer>;

/** A join token names the root of the chain, so the chain has to reach one. */
function leadsToRoot(pem: string): boolean {
  const chain = certificatesIn(pem);
  return chain.every((one, index) => one.verify((chain[index + 1] ?? one).publicKey));
}

const isValidNow = (pem: string): boolean =>
  certificatesIn(pem).every(
    ({ validFrom, validTo }) => Date.parse(validFrom) <= Date.now() && Date.now() < Date.parse(validTo),
  );

const authority = z
  .strictObject({
    cert: certificates
      .refine((pem) => certificatesIn(pem).every(({ ca }) => ca), "This is not a CA: it may not sign certificates.")
      .refine(isValidNow, "A certificate in it has expired, or is not valid yet.")
      .refine(leadsToRoot, "Give the CA first, then each of its issuers, up to and with the root."),
    key: privateKey.refine(
      (pem) => ["rsa", "ec", undefined].includes(keyIn(pem)?.asymmetricKeyType),
      "The cluster signs only with RSA and ECDSA keys.",
    ),
  })
  .refine(({ cert, key }) => isPair(cert, key), together("`key` is not the key of the first certificate in `cert`."))
  .optional();

export const authorities = z.strictObject({
  server: authority,
  client: authority,
  requestHeader: authority,
  etcdServer: authority,
  etcdPeer: authority,
});
export type Authorities = z.infer<typeof authorities>;

export interface Database {
  readonly scheme: string;
  readonly servers: readonly { readonly address: string; readonly port: number }[];
  /** What chooses the data on those servers. */
  readonly name: string;
}

const PORTS: Readonly<Record<string, number>> = {
  postgres: 5432,
  postgresql: 5432,
  mysql: 3306,
  http: 2379,
  https: 2379,
};

const DEFAULT_DATABASE = "kubernetes";
/** Options of a PostgreSQL URL that lead to other data. */
const REDIRECTING = ["host", "port", "dbname", "database", "search_path"];

/** Go refuses a stray % or an odd character in a URL's login, which JavaScript takes. MySQL's endpoint is no URL. */
const isEncoded = (endpoint: string): boolean =>
  !endpoint.startsWith("postgres") || !/%(?![0-9a-f]{2})|^\w+:\/\/[^/]*[^\w.~!$&'()*+,;=:%@/-][^/]*@/i.test(endpoint);

/** Where an endpoint leads, without its credentials. MySQL's is no URL: its host reads `tcp(host:port)`. */
export function databaseOf(endpoint: string): Database | undefined {
  const urls = /^https?:/.test(endpoint)
    ? endpoint.split(",")
    : [endpoint.replace(/^mysql:\/\/(?:.*@)?tcp\(([^)]*)\)/s, "mysql://$1")];
  const parsed = urls.flatMap((one) => (URL.canParse(one) ? [new URL(one)] : []));
  const scheme = parsed[0]?.protocol.slice(0, -1) ?? "";
  const port = Object.hasOwn(PORTS, scheme) ? PORTS[scheme] : undefined;
  if (port === undefined || parsed.length < urls.length || parsed.some(({ hostname }) => !hostname)) return undefined;
  return {
    scheme,
    servers: parsed.map((one) => ({
      address: one.hostname.replace(/^\[|\]$/g, "").toLowerCase(),
      port: Number(one.port || port),
    })),
    name: [
      parsed[0]?.pathname.slice(1) || DEFAULT_DATABASE,
      ...REDIRECTING.flatMap((option) => parsed[0]?.searchParams.getAll(option) ?? []),
    ].join(),
  };
}

export const datastore = z
  .strictObject({
    endpoint: text
      .trim()
      .refine(
        (endpoint) => databaseOf(endpoint) !== undefined,
        "This reads like postgres://user:password@host/db, mysql://user:password@tcp(host:3306)/db or https://host:2379.",
      )
      .refine(isEncoded, "Percent-encode the user and the password, as `encodeURIComponent` does."),
    ...tlsFields,
  })
  .refine(hasWholeClient, together(WHOLE_CLIENT));
export type Datastore = z.infer<typeof datastore>;
