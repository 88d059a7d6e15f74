// Who the provider logs in as: its arguments, the OS_ variables and clouds.yaml, in upstream's order.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import { authKeys, withEnvironment } from "../gophercloud/auth.mjs";

const camel = (key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const argumentNames = { username: "userName", project_id: "tenantId", project_name: "tenantName" };
const variables = {
  ...{
    tenantId: ["TENANT_ID", "PROJECT_ID"],
    tenantName: ["TENANT_NAME", "PROJECT_NAME"],
    token: ["TOKEN", "AUTH_TOKEN"],
  },
  ...{ userName: ["USERNAME"], region: ["REGION_NAME"], cacertFile: ["CACERT"] },
};

function readClouds(name, env, first) {
  const folders = [".", join(env.HOME ?? homedir(), ".config/openstack"), "/etc/openstack"];
  const path = [first, ...folders.map((folder) => join(folder, `${name}.yaml`))].find(
    (path) => path && existsSync(path),
  );
  return path && (parse(readFileSync(path, "utf8"))?.clouds ?? {});
}

function entryOf(name, env) {
  const clouds = readClouds("clouds", env, env.OS_CLIENT_CONFIG_FILE);
  if (!clouds) throw new Error("unable to load clouds.yaml: no clouds.yaml file found: file does not exist");
  if (!clouds[name]) throw new Error(`cloud ${name} does not exist in clouds.yaml`);
  const secure = readClouds("secure", env)?.[name] ?? {};
  return {
    ...clouds[name],
    ...secure,
    auth: (clouds[name].auth ?? secure.auth) && { ...clouds[name].auth, ...secure.auth },
  };
}

/** Returns the settings of a Session, with the default `region`. */
export function settingsOf(config, env) {
  // An argument that is given as "" stays empty here, and is filled by clientconfig below.
  const get = (key) =>
    config[key] ??
    (variables[key] ?? [key.replace(/[A-Z]/g, "_$&").toUpperCase()]).map((name) => env[`OS_${name}`]).find(Boolean);
  const flag = (key) => (get(key) === undefined ? undefined : /^(1|t|true)$/i.test(get(key)));
  if (!get("authUrl") && !get("cloud")) throw new Error("One of 'auth_url' or 'cloud' must be specified");
  const endpointType = get("endpointType") ?? "";
  if (!/^((public|internal|admin)(URL)?)?$/.test(endpointType)) throw new Error("Invalid endpoint type provided");

  const given = Object.fromEntries(authKeys.map((key) => [key, get(argumentNames[key] ?? camel(key))]));
  Object.assign(given, { default_domain: given.default_domain ?? "default", system_scope: flag("systemScope") });
  // With `cloud`, every argument that names a user is dropped. With `cloud: ""`, OS_CLOUD still wins over them.
  const chosen = get("cloud") ? entryOf(get("cloud"), env) : {};
  const auth = get("cloud") ? (chosen.auth ?? {}) : (env.OS_CLOUD && entryOf(env.OS_CLOUD, env).auth) || given;
  const filled = withEnvironment(auth, env);
  if (!filled.auth_url) throw new Error("Missing input for argument [auth_url]");

  // The argument is a path if such a file exists, and else the certificate itself.
  const ca = get("cacertFile") || chosen.cacert;
  const pem = ca && existsSync(ca) ? readFileSync(ca, "utf8") : ca;
  if (pem && !pem.includes("-----BEGIN CERTIFICATE-----")) throw new Error(`Error parsing CA Cert from ${ca}`);
  return {
    ...{ auth: filled, ca: pem || undefined, insecure: flag("insecure") ?? chosen.verify === false },
    ...{ region: get("region") || chosen.region_name || "", endpointType: endpointType.replace("URL", "") },
    ...{ reauthenticates: flag("allowReauth") ?? true, isDelayed: flag("delayedAuth") ?? true },
    agent: "HashiCorp Terraform/1.0 gophercloud/v1",
  };
}
