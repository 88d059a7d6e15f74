// Installs a distribution as a person would, without the library: for tests of the stand-ins, and for hosts that must
// already belong to some other cluster.
import { stringify } from "yaml";
import { mirror, rke2, versions } from "./mirror.mjs";
import { labScript, unitFile } from "./releases/files.mjs";

const quote = (text) => `'${String(text).replaceAll("'", "'\\''")}'`;
const put = (path, text, mode = 644) => `printf %s ${quote(text)} | install -D -m ${mode} /dev/stdin ${path}`;
const k3sService = (role) => (role === "server" ? "k3s" : "k3s-agent");

const fetchK3s = (version) => `curl -fsS -o /usr/local/bin/k3s ${mirror}/${encodeURIComponent(version)}/k3s
  chmod +x /usr/local/bin/k3s`;

const fetchRke2 = (version) =>
  `curl -fsS ${rke2.mirror}/${encodeURIComponent(version)}/rke2.linux-amd64.tar.gz | tar -xz -C /usr/local`;

async function runSteps(host, steps, timeout) {
  const { status, stderr } = await host.run("bash -es", { input: steps.join("\n"), timeout });
  if (status !== 0) throw new Error(`installing on ${host.name}: ${stderr}`);
}

const bareUnit = (role) => `[Service]
Type=notify
KillMode=process
Delegate=yes
TimeoutStartSec=0
Restart=always
RestartSec=5s
ExecStart=/usr/local/bin/k3s ${role}
`;

/** Writes the program, `config` and a unit, and starts the unit without waiting. The version tells the distribution. */
export function installByHand(host, role, config, version = versions.at(-1)) {
  const isRke2 = version.includes("+rke2");
  const service = isRke2 ? `rke2-${role}` : k3sService(role);
  return runSteps(host, [
    put(`/etc/rancher/${isRke2 ? "rke2" : "k3s"}/config.yaml`, stringify(config)),
    ...(isRke2
      ? [fetchRke2(version)]
      : [fetchK3s(version), put(`/etc/systemd/system/${service}.service`, bareUnit(role))]),
    "systemctl daemon-reload",
    `systemctl restart --no-block ${service}`,
  ]);
}

const environmentFile = (env) =>
  Object.entries(env)
    .map(([name, value]) => `${name}=${quote(value)}\n`)
    .join("");

function k3sScriptSteps({ version = versions.at(-1), role, args, env }) {
  const service = k3sService(role);
  const unit = `/etc/systemd/system/${service}.service`;
  const lines = args.map((arg) => `\t${quote(arg)} \\\n`).join("");
  const commands = `ExecStart=/usr/local/bin/k3s \\\n    ${role} \\\n${lines}`;
  const killAll = `for unit in /etc/systemd/system/k3s*.service; do systemctl stop "\${unit##*/}"; done\n`;
  const uninstall = `/usr/local/bin/k3s-killall.sh
systemctl disable ${service}
rm -f ${unit} ${unit}.env
systemctl daemon-reload
cd /usr/local/bin && rm -f k3s k3s-killall.sh ${service}-uninstall.sh kubectl crictl ctr
rm -rf /etc/rancher/k3s /run/k3s /run/flannel /var/lib/rancher/k3s /var/lib/kubelet
`;
  return [
    fetchK3s(version),
    "for name in kubectl crictl ctr; do ln -sf k3s /usr/local/bin/$name; done",
    put("/usr/local/bin/k3s-killall.sh", labScript(killAll), 755),
    put(`/usr/local/bin/${service}-uninstall.sh`, labScript(uninstall), 755),
    put(`${unit}.env`, environmentFile(env), 600),
    put(unit, unitFile({ description: "Lightweight Kubernetes", environmentFile: `${unit}.env`, commands })),
  ];
}

function rke2ScriptSteps({ version = rke2.versions.at(-1), role, args, env }) {
  if (args.length > 0) throw new Error("RKE2's script takes no arguments for the service; use `config`");
  const variables = environmentFile(env);
  return [fetchRke2(version), ...(variables ? [put(`/etc/default/rke2-${role}`, variables, 600)] : [])];
}

/** Leaves what get.k3s.io or get.rke2.io leaves, then enables the service and waits until it has started. */
export function installByScript(host, { distribution = "k3s", version, args = [], env = {}, config, ...options } = {}) {
  const role = options.role ?? (env.K3S_URL ? "agent" : "server");
  const service = distribution === "rke2" ? `rke2-${role}` : k3sService(role);
  const steps = [
    ...(config ? [put(`/etc/rancher/${distribution}/config.yaml`, stringify(config))] : []),
    ...{ k3s: k3sScriptSteps, rke2: rke2ScriptSteps }[distribution]({ version, role, args, env }),
    "systemctl daemon-reload",
    `systemctl enable --quiet ${service}`,
    `systemctl restart ${service}`,
  ];
  return runSteps(host, steps, 120_000);
}
