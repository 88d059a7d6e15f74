import { refuse } from "./log.mjs";

const switches = `allow-untagged-cloud allocate-node-cidrs configure-cloud-routes leader-elect profiling
  use-service-account-credentials authentication-skip-lookup authentication-tolerate-lookup-failure`.split(/\s+/);
const options =
  `cloud-provider cloud-config cluster-cidr cluster-name controllers feature-gates bind-address secure-port
  webhook-secure-port route-reconciliation-period node-monitor-period node-status-update-frequency kube-api-qps
  kube-api-burst concurrent-service-syncs concurrent-node-syncs leader-elect-lease-duration leader-elect-renew-deadline
  leader-elect-retry-period leader-elect-resource-name leader-elect-resource-namespace logging-format v`.split(/\s+/);

export function toBoolean(text) {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  if (/^(0|f|F|false|False|FALSE)$/.test(text)) return false;
  throw new Error(`strconv.ParseBool: parsing "${text}": invalid syntax`);
}

export function readFlags(args, ownOptions = []) {
  const flags = { "leader-elect": true, "configure-cloud-routes": true, "secure-port": "10258" };
  while (args.length > 0) {
    const word = args.shift();
    const [, name, value] = word.match(/^--?([^=]+)(?:=(.*))?$/s) ?? [];
    if (!name) refuse(`"cloud-controller-manager" does not take any arguments, got ["${word}"]`);
    if (switches.includes(name)) flags[name] = toBoolean(value ?? "true");
    else if ([...options, ...ownOptions].includes(name)) flags[name] = value ?? args.shift();
    else refuse(`unknown flag: --${name}`);
  }
  if (!flags["cloud-provider"]) refuse("--cloud-provider cannot be empty");
  return flags;
}
