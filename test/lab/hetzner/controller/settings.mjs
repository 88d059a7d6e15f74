import { refuse, warning } from "./log.mjs";

const switches = `allow-untagged-cloud allocate-node-cidrs configure-cloud-routes leader-elect profiling
  use-service-account-credentials authentication-skip-lookup authentication-tolerate-lookup-failure`.split(/\s+/);
const options =
  `cloud-provider cloud-config cluster-cidr cluster-name controllers feature-gates bind-address secure-port
  webhook-secure-port route-reconciliation-period node-monitor-period node-status-update-frequency kube-api-qps
  kube-api-burst concurrent-service-syncs concurrent-node-syncs leader-elect-lease-duration leader-elect-renew-deadline
  leader-elect-retry-period leader-elect-resource-name leader-elect-resource-namespace logging-format v`.split(/\s+/);

function toBoolean(text) {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  if (/^(0|f|F|false|False|FALSE)$/.test(text)) return false;
  throw new Error(`strconv.ParseBool: parsing "${text}": invalid syntax`);
}

export function readFlags(args) {
  const flags = { "leader-elect": true, "configure-cloud-routes": true, "secure-port": "10258" };
  while (args.length > 0) {
    const word = args.shift();
    const [, name, value] = word.match(/^--?([^=]+)(?:=(.*))?$/s) ?? [];
    if (!name) refuse(`"cloud-controller-manager" does not take any arguments, got ["${word}"]`);
    if (switches.includes(name)) flags[name] = toBoolean(value ?? "true");
    else if (options.includes(name)) flags[name] = value ?? args.shift();
    else refuse(`unknown flag: --${name}`);
  }
  if (!flags["cloud-provider"]) refuse("--cloud-provider cannot be empty");
  return flags;
}

export function readEnvironment(env) {
  function boolean(name, fallback) {
    try {
      return name in env ? toBoolean(env[name]) : fallback;
    } catch (error) {
      throw new Error(`failed to parse ${name}: ${error.message}`);
    }
  }
  const { HCLOUD_TOKEN: token, HCLOUD_NETWORK: network } = env;
  const family = env.HCLOUD_INSTANCES_ADDRESS_FAMILY || "ipv4";
  if (!token) throw new Error('environment variable "HCLOUD_TOKEN" is required');
  if (token.length !== 64) {
    warning("config", `unrecognized token format, expected 64 characters, got ${token.length}, proceeding anyway`);
  }
  if (!["ipv4", "ipv6", "dualstack"].includes(family)) {
    throw new Error('invalid value for "HCLOUD_INSTANCES_ADDRESS_FAMILY", expect one of: ipv4,ipv6,dualstack');
  }
  if (env.HCLOUD_LOAD_BALANCERS_LOCATION && env.HCLOUD_LOAD_BALANCERS_NETWORK_ZONE) {
    throw new Error(
      'invalid value for "HCLOUD_LOAD_BALANCERS_LOCATION"/"HCLOUD_LOAD_BALANCERS_NETWORK_ZONE", only one of them can be set',
    );
  }
  for (const name of ["ENABLED", "USE_PRIVATE_IP", "DISABLE_PRIVATE_INGRESS"]) boolean(`HCLOUD_LOAD_BALANCERS_${name}`);
  return {
    token,
    network,
    family,
    endpoint: env.HCLOUD_ENDPOINT,
    routes: Boolean(network) && boolean("HCLOUD_NETWORK_ROUTES_ENABLED", true),
    checkAttached: !boolean("HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK", false),
    metrics: boolean("HCLOUD_METRICS_ENABLED", true) && (env.HCLOUD_METRICS_ADDRESS ?? ":8233"),
  };
}
