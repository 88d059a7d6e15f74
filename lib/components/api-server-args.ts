import type { Input } from "@pulumi/pulumi";

/** A change restarts the servers, one at a time. */
export interface ApiServerArgs {
  /**
   * Writes an audit log on each server. `{}` takes the defaults.
   * @default no audit log
   */
  audit?: Input<AuditArgs>;
  /**
   * Lets the tokens of an OpenID Connect provider log in.
   * @default none
   */
  oidc?: Input<OidcArgs>;
  /**
   * Encrypts Secrets in the datastore. A live cluster can turn it on, and not off. RKE2 always does it.
   * A new k3s cluster with a `datastore` and a `token` of your own has to set it.
   * @default true for a new cluster; a live one stays as it is
   */
  secretsEncryption?: Input<boolean>;
  /**
   * The Pod Security levels of namespaces that have no labels of their own.
   * @default "privileged", or "restricted" under RKE2's cis profile
   */
  podSecurity?: Input<PodSecurityArgs>;
  /**
   * For the API server, the controller manager and the scheduler. The kubelet has `kubelet.featureGates`.
   * @default none
   */
  featureGates?: Input<Record<string, Input<boolean>>>;
  /**
   * More flags for kube-apiserver, by name and without the dashes.
   * @default none
   * @example { "event-ttl": "2h" }
   */
  extraArgs?: Input<Record<string, Input<string | number | boolean>>>;
}

/** The API server's audit log. */
export interface AuditArgs {
  /**
   * An audit.k8s.io/v1 Policy, as an object or as YAML text.
   * @default the metadata of every request, except health checks, leases and events
   */
  policy?: Input<string | object>;
  /**
   * The log's file on each server, or `"-"` for the API server's own output.
   * @default "server/logs/audit.log" in the data folder
   */
  path?: Input<string>;
  /**
   * How long rotated files are kept.
   * @default 30
   */
  maxAgeDays?: Input<number>;
  /**
   * How many rotated files are kept.
   * @default 10
   */
  maxBackups?: Input<number>;
  /**
   * The size at which the file is rotated.
   * @default 100
   */
  maxSizeMiB?: Input<number>;
}

/** An OpenID Connect provider. */
export interface OidcArgs {
  /** An https URL, exactly as in the tokens' `iss`. */
  issuerUrl: Input<string>;
  /** The audience that tokens have to name. */
  clientId: Input<string>;
  /**
   * The claim with the user's name.
   * @default "sub"
   */
  usernameClaim?: Input<string>;
  /**
   * Put before each user's name. `"-"` puts nothing.
   * @default the issuer's URL and "#", or nothing where the claim is "email"
   */
  usernamePrefix?: Input<string>;
  /**
   * The claim with the user's groups.
   * @default none
   */
  groupsClaim?: Input<string>;
  /**
   * Put before each group's name.
   * @default none
   */
  groupsPrefix?: Input<string>;
  /**
   * Claims that a token has to have, with these values.
   * @default none
   */
  requiredClaims?: Input<Record<string, Input<string>>>;
  /**
   * The CA of the provider's certificate, as PEM.
   * @default the system's CAs
   */
  caCert?: Input<string>;
}

export type PodSecurityLevel = "privileged" | "baseline" | "restricted";

/** Pod Security admission. kube-system and the CNI's namespaces are always exempt. */
export interface PodSecurityArgs {
  /** Pods above this level are refused. */
  enforce: Input<PodSecurityLevel>;
  /**
   * Pods above this level are marked in the audit log.
   * @default `enforce`
   */
  audit?: Input<PodSecurityLevel>;
  /**
   * Pods above this level give their author a warning.
   * @default `enforce`
   */
  warn?: Input<PodSecurityLevel>;
  /**
   * More namespaces that no level applies to.
   * @default none
   */
  exemptNamespaces?: Input<Input<string>[]>;
}

/** A CA that the cluster signs with. */
export interface AuthorityArgs {
  /** As PEM. For an intermediate CA: itself first, then its issuers up to the root. */
  cert: Input<string>;
  /** Its RSA or ECDSA key, as PEM without a passphrase. */
  key: Input<string>;
}

/** Your own CAs. They go in before the first start, and cannot change on a live cluster. */
export interface AuthoritiesArgs {
  /**
   * Signs the certificates of the API and the kubelets. It is the CA in the kubeconfig.
   * @default generated
   */
  server?: Input<AuthorityArgs>;
  /**
   * Signs clients' certificates. Whoever can get a certificate from it can log in.
   * @default generated
   */
  client?: Input<AuthorityArgs>;
  /**
   * Signs the certificate with which the API server calls extension servers.
   * @default generated
   */
  requestHeader?: Input<AuthorityArgs>;
  /**
   * Signs the certificates of etcd and its clients.
   * @default generated
   */
  etcdServer?: Input<AuthorityArgs>;
  /**
   * Signs the certificates with which etcd's members know each other.
   * @default generated
   */
  etcdPeer?: Input<AuthorityArgs>;
}

/** A database of yours in place of embedded etcd. Its backups are yours, and a destroy leaves its data. */
export interface DatastoreArgs {
  /**
   * A `postgres://` or `mysql://` URL, or the `https://` URLs of etcd, separated by commas. Percent-encode the login of
   * a `postgres://` URL. On a live cluster the credentials and options can change, and all but one of etcd's URLs.
   */
  endpoint: Input<string>;
  /**
   * The CA of the database's certificate, as PEM.
   * @default the system's CAs
   */
  caCert?: Input<string>;
  /**
   * A client certificate, as PEM.
   * @default none
   */
  clientCert?: Input<string>;
  /**
   * The key of `clientCert`, as PEM.
   * @default none
   */
  clientKey?: Input<string>;
}
