import { posix } from "node:path";
import { withEnvironment } from "../gophercloud/auth.mjs";
import { readGcfg } from "./gcfg.mjs";

const typed = (type, names) => Object.fromEntries(names.split(/\s+/).map((name) => [name, type]));

const authNames = {
  ...{ "tenant-id": "project_id", "tenant-name": "project_name" },
  ...{ "tenant-domain-id": "project_domain_id", "tenant-domain-name": "project_domain_name" },
};
const credentials = `auth-url user-id username password tenant-id tenant-name domain-id domain-name tenant-domain-id
  tenant-domain-name user-domain-id user-domain-name application-credential-id application-credential-name
  application-credential-secret`;

const schema = {
  global: {
    ...typed("string", `${credentials} region os-endpoint-type ca-file tls-insecure trust-id cert-file cloud`),
    "use-clouds": "boolean",
  },
  loadbalancer: {
    ...typed("boolean", "enabled create-monitor manage-security-groups internal-lb cascade-delete"),
    ...typed("integer", "monitor-max-retries monitor-max-retries-down max-shared-lb"),
    ...typed("duration", "monitor-delay monitor-timeout"),
    "lb-version": "string",
  },
  metadata: { "search-order": "string", "request-timeout": "duration" },
  networking: { ...typed("list", "public-network-name internal-network-name"), "ipv6-support-disabled": "boolean" },
};

/** `files` is all that the container can see. */
export function readFile(files, path) {
  const content = files[posix.resolve("/", path)];
  if (content === undefined) throw new Error(`open ${path}: no such file or directory`);
  return Buffer.from(content, "base64").toString();
}

export function readConfig(text) {
  if (text === undefined) throw new Error("no OpenStack cloud provider config file given");
  const config = readGcfg(text, schema);
  for (const key of ["use-clouds", "cloud", "trust-id", "cert-file"]) {
    if (config.global[key]) throw new Error(`the stand-in controller does not have ${key}`);
  }
  const given = credentials.split(/\s+/).map((key) => [authNames[key] ?? key.replaceAll("-", "_"), config.global[key]]);
  // The controller hides the OS_ variables from clientconfig.
  return { ...config, auth: withEnvironment(Object.fromEntries(given), {}) };
}

export function certificatesOf(files, path) {
  try {
    const pem = readFile(files, path);
    if (pem.includes("-----BEGIN CERTIFICATE-----")) return pem;
    throw new Error(`error creating pool from ${path}: data does not contain any valid RSA or ECDSA certificates`);
  } catch (error) {
    throw new Error(`failed to read and parse ${path} certificate: ${error.message}`);
  }
}

export function checkSearchOrder(order) {
  const elements = (order || "configDrive").split(",").map((element) => element.trim());
  const where = "section [Metadata] with key `search-order`";
  if (elements.length > 2) throw new Error(`invalid value in ${where}. Value cannot contain more than 2 elements`);
  const stray = elements.find((element) => !["configDrive", "metadataService"].includes(element));
  if (stray !== undefined) throw new Error(`invalid element "${stray}" found in ${where}.`);
}
