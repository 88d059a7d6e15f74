import { randomBytes } from "node:crypto";
import { isIP } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { splitCommas } from "./config.mjs";
import { read, readOrCreate } from "./files.mjs";

function addresses(config, key) {
  const list = splitCommas(config[key]);
  const invalid = list.find((address) => !isIP(address));
  if (invalid) throw new Error(`invalid ${key}: invalid ip format '${invalid}'`);
  return list;
}

function defaultInterface() {
  const name = read("/proc/net/route").match(/^(\S+)\t00000000\t/m)?.[1];
  if (!name) throw new Error('no default routes found in "/proc/net/route" or "/proc/net/ipv6_route"');
  return name;
}

function interfaceAddress(name = defaultInterface()) {
  const address = networkInterfaces()[name]?.find(({ family }) => family === "IPv4")?.address;
  if (!address) throw new Error(`unable to find interface ${name}: no such network interface`);
  return address;
}

/** Who this node is: its name, its addresses, and the password that reserves the name in a cluster. */
export function nodeIdentity(config) {
  const id = config["with-node-id"] && readOrCreate("/etc/rancher/node/id", () => randomBytes(4).toString("hex"));
  const given = addresses(config, "node-ip");
  if (config["flannel-iface"]) interfaceAddress(config["flannel-iface"]);
  return {
    name: (config["node-name"] || hostname()).toLowerCase() + (id ? `-${id}` : ""),
    internal: given.length > 0 ? given : [interfaceAddress(config["flannel-iface"])],
    external: addresses(config, "node-external-ip"),
    password: readOrCreate("/etc/rancher/node/password", () => `${randomBytes(16).toString("hex")}\n`),
  };
}

export const hostPort = (host, port) => (isIP(host) === 6 ? `[${host}]:${port}` : `${host}:${port}`);
