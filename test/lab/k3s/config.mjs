// Upstream turns its config files into flags and puts them before those of the command line.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { parse } from "yaml";
import { environmentFlags, flags, shortFlags } from "./flags.mjs";
import { fatal, warning } from "./log.mjs";
import { defaultDataDir, isRke2, program, variable } from "./program.mjs";
import { snapshotDefaults } from "./snapshots/places.mjs";

const defaults = {
  "https-listen-port": 6443,
  "lb-server-port": 6444,
  "cluster-domain": "cluster.local",
  "flannel-backend": "vxlan",
  "egress-selector-mode": "agent",
  "service-node-port-range": "30000-32767",
  "write-kubeconfig": `/etc/rancher/${program}/${program}.yaml`,
  "write-kubeconfig-mode": "600",
  "etcd-snapshot-name": "etcd-snapshot",
  "etcd-snapshot-schedule-cron": "0 */12 * * *",
  ...snapshotDefaults,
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

/** Takes the flags off the front of `args`. */
function fromCommandLine(args, known, longName) {
  const pairs = [];
  while (/^--?[^=]/.test(args[0] ?? "")) {
    const [, written, value] = args.shift().match(/^--?([^=]+)(?:=(.*))?$/s);
    const key = longName(written);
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

/**
 * The values of the `known` flags, with `operands` for the words after them and `written` for the flags as given.
 * `file` says what becomes of the config files' other keys, "skip" or "refuse"; without it no file is read.
 */
export function readFlags(args, { known, aliases = {}, environment = environmentFlags, defaults, file }) {
  const longName = (key) => (Object.hasOwn(aliases, key) ? aliases[key] : key);
  const operands = [...args];
  const given = fromCommandLine(operands, known, longName);
  const path =
    process.env[variable("CONFIG_FILE")] || new Map(given).get("config") || `/etc/rancher/${program}/config.yaml`;
  const filed = (file ? fromFiles(path) : [])
    .map(([key, value]) => [longName(key), value])
    .filter(([key]) => {
      if (file === "refuse" || Object.hasOwn(known, key)) return true;
      warning(`Unknown flag --${key} found in config.yaml, skipping\n`);
      return false;
    });
  const inherited = Object.entries(environment)
    .filter(([name, key]) => process.env[name] && known[key])
    .map(([name, key]) => [key, process.env[name]]);

  const config = { "data-dir": defaultDataDir, ...defaults, operands, written: [...filed, ...given] };
  for (const [key, type] of Object.entries(known)) if (type === "list") config[key] = [];
  for (const [key, text] of [...inherited, ...filed, ...given]) {
    if (!Object.hasOwn(known, key)) misuse(`flag provided but not defined: -${key}`);
    if (known[key] === "list") config[key].push(text);
    else config[key] = convert(key, known[key], text);
  }
  return config;
}

/** Only a k3s agent's file goes to the flag parser unfiltered. */
export const readConfig = (command, args) =>
  readFlags(args, {
    known: flags[command],
    aliases: shortFlags,
    defaults,
    file: command === "agent" && !isRke2 ? "refuse" : "skip",
  });
