// Installs k3s as a person would, without the library: for tests of the stand-in, and for hosts that must
// already belong to some other cluster.
import { stringify } from "yaml";
import { mirror, versions } from "./mirror.mjs";

const unit = (role) => `[Service]
Type=notify
KillMode=process
Delegate=yes
TimeoutStartSec=0
Restart=always
RestartSec=5s
ExecStart=/usr/local/bin/k3s ${role}
`;

/** Writes the binary, `config` and a unit, and starts the unit without waiting for it. */
export async function installByHand(host, role, config, version = versions.at(-1)) {
  const service = role === "server" ? "k3s" : "k3s-agent";
  const { status, stderr } = await host.run(
    `set -e
    mkdir -p /etc/rancher/k3s
    cat >/etc/rancher/k3s/config.yaml
    curl -fsS -o /usr/local/bin/k3s ${mirror}/${encodeURIComponent(version)}/k3s
    chmod +x /usr/local/bin/k3s
    printf %s '${unit(role)}' >/etc/systemd/system/${service}.service
    systemctl daemon-reload
    systemctl restart --no-block ${service}`,
    { input: stringify(config) },
  );
  if (status !== 0) throw new Error(`installing k3s on ${host.name}: ${stderr}`);
}
