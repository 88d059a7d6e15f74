// Upstream turns its config files into flags and puts them before those of the command line.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { parse } from "yaml";
import { environmentFlags, flags, shortFlags } from "./flags.mjs";
import { fatal, warning } from "./log.mjs";

const defaults = {
  "data-dir": "/var/lib/rancher/k3s",
  "https-listen-port": 6443,
  "lb-server-port": 6444,
  "cluster-domain": "cluster.local",
  "flannel-backend": "vxlan",
  "egress-selector-mode": "agent",
  "service-node-port-range": "30000-32767",
  "write-kubeconfig": "/etc/rancher/k3s/k3s.yaml",
  "write-kubeconfig-mode": "600",
};

/** Lists of addresses and components may also be given with commas. */
export const splitCommas = (list) => list.flatMap((item) => item.split(",")).filter(Boolean);

function misuse(message) {
  process.stderr.write(`Incorrect Usage: ${message}\n\n`);
  fatal(message);
}

function fromFiles(file) {
  const dropIns = existsSync(`${file}.d`) ? readdirSync(`${file}.d`).filter((name) => /\.ya?ml$/i.test(name)) : [];
  const values = new Map();
  for (const path of [file, ...dropIns.sort().map((name) => `${file}.d/${name}`)].filter(existsSync)) {
    let document;
    try {
      // Upstream's parser reads YAML 1.1, where `no` is false and 0644 is 420.
      document = parse(readFileSync(path, "utf8"), { version: "1.1", uniqueKeys: false }) ?? {};
    } catch (error) {
      fatal(`yaml: line ${error.linePos?.[0].line}: ${error.message.split(" at line")[0]}`);
    }
    if (typeof document !== "object" || Array.isArray(document)) fatal("yaml: unmarshal errors: not a mapping");
    for (const [written, value] of Object.entries(document)) {
      const key = written.replace(/\+$/, "");
      values.set(key, [written === key ? [] : (values.get(key) ?? []), value].flat());
    }
  }
  return [...values].flatMap(([key, list]) => list.map((value) => [key, String(value ?? "").trim()]));
}

function fromCommandLine(args, known) {
  const pairs = [];
  while (args.length > 0) {
    const [, key, value] = args.shift().match(/^--?([^=]+)(?:=(.*))?$/s) ?? [];
    if (!key) break;
    pairs.push([key, value ?? (known[key] === "boolean" ? "true" : (args.shift() ?? ""))]);
  }
  return pairs;
}

function convert(key, type, text) {
  if (type === "boolean") {
    if (!/^(1|0|t|f|T|F|true|false|TRUE|FALSE|True|False)$/.test(text)) {
      misuse(`invalid boolean value "${text}" for -${key}: parse error`);
    }
    return /^[1tT]/.test(text);
  }
  if (type !== "integer") return text;
  if (!/^-?\d+$/.test(text)) misuse(`invalid value "${text}" for flag -${key}: parse error`);
  return Number(text);
}

export function readConfig(command, args) {
  const known = flags[command];
  const longName = ([key, value]) => [shortFlags[key] ?? key, value];
  const given = fromCommandLine([...args], known).map(longName);
  const file = process.env.K3S_CONFIG_FILE || new Map(given).get("config") || "/etc/rancher/k3s/config.yaml";

  // Only a server's file is filtered. An agent's goes to the flag parser as it is.
  const filed = fromFiles(file)
    .map(longName)
    .filter(([key]) => {
      if (command === "agent" || Object.hasOwn(known, key)) return true;
      warning(`Unknown flag --${key} found in config.yaml, skipping\n`);
      return false;
    });
  const inherited = Object.entries(environmentFlags)
    .filter(([variable, key]) => process.env[variable] && known[key])
    .map(([variable, key]) => [key, process.env[variable]]);

  const config = { ...defaults };
  for (const [key, type] of Object.entries(known)) if (type === "list") config[key] = [];
  for (const [key, text] of [...inherited, ...filed, ...given]) {
    if (!Object.hasOwn(known, key)) misuse(`flag provided but not defined: -${key}`);
    if (known[key] === "list") config[key].push(text);
    else config[key] = convert(key, known[key], text);
  }
  return config;
}
