// How gophercloud and its clientconfig turn settings into a login. The plugin and the controller both use them.

const variables = {
  token: ["AUTH_TOKEN", "TOKEN"],
  project_id: ["PROJECT_ID", "TENANT_ID"],
  project_name: ["PROJECT_NAME", "TENANT_NAME"],
};

/** The keys of a clouds.yaml entry's `auth`. */
export const authKeys = `auth_url token username user_id password project_id project_name domain_id domain_name
  default_domain project_domain_id project_domain_name user_domain_id user_domain_name application_credential_id
  application_credential_name application_credential_secret system_scope`.split(/\s+/);

const refuse = (message) => {
  throw new Error(message);
};

/** Each setting that is empty is filled from its OS_ variable, whatever the others say. */
export function withEnvironment(given, env) {
  const fallback = (key) => (variables[key] ?? [key.toUpperCase()]).map((name) => env[`OS_${name}`]).find(Boolean);
  return Object.fromEntries(authKeys.map((key) => [key, String(given[key] || fallback(key) || "")]));
}

function domainOf(auth, of, inherits) {
  const id = auth[`${of}_domain_id`] || (inherits && auth.domain_id);
  const name = auth[`${of}_domain_name`] || (inherits && auth.domain_name);
  return { id: id || (!name && inherits && auth.default_domain) || undefined, name: name || undefined };
}

const oneDomain = "You must provide exactly one of DomainID or DomainName to authenticate by Username";
const oneUser = "Exactly one of Username and UserID must be provided for password authentication";

function identityOf(auth, domain) {
  const { token, username, user_id, password, application_credential_secret: secret } = auth;
  if (token) return { methods: ["token"], token: { id: token } };
  if (password) {
    if (!username === !user_id) refuse(oneUser);
    if (username && !domain.id === !domain.name) refuse(oneDomain);
    if (user_id && (domain.id || domain.name)) {
      refuse(`${domain.id ? "DomainID" : "DomainName"} may not be provided when authenticating with a UserID`);
    }
    const user = username ? { name: username, domain } : { id: user_id };
    return { methods: ["password"], password: { user: { ...user, password } } };
  }
  const { application_credential_id: id, application_credential_name: name } = auth;
  if (!id && !name) refuse("You must provide a password to authenticate");
  if (!secret) refuse("You must provide an Application Credential Secret");
  const methods = ["application_credential"];
  if (id) return { methods, application_credential: { id, secret } };
  if (!user_id && !username) refuse(oneUser);
  if (!user_id && !domain.id && !domain.name) refuse(oneDomain);
  const user = user_id ? { id: user_id } : { name: username, domain: domain.id ? { id: domain.id } : domain };
  return { methods, application_credential: { name, secret, user } };
}

function scopeOf(auth) {
  if (auth.project_id) return { project: { id: auth.project_id } };
  if (auth.project_name) {
    const domain = domainOf(auth, "project", true);
    if (!domain.id === !domain.name)
      refuse("You must provide exactly one of DomainID or DomainName in a Scope with ProjectName");
    return { project: { name: auth.project_name, domain } };
  }
  if (auth.system_scope) return { system: { all: true } };
  if (auth.domain_id) return { domain: { id: auth.domain_id } };
  return auth.domain_name ? { domain: { name: auth.domain_name } } : undefined;
}

/** The body of POST /v3/auth/tokens. A token wins over a password, and that over an application credential. */
export function loginBody(auth) {
  const isApplication = ["id", "name", "secret"].some((part) => auth[`application_credential_${part}`]);
  const scope = isApplication ? undefined : scopeOf(auth);
  const inherits = isApplication || Boolean(auth.project_id || auth.project_name);
  return { auth: { identity: identityOf(auth, domainOf(auth, "user", inherits)), scope } };
}
