import { createHash } from "node:crypto";

// The padding gives a slow download something to be in the middle of.
export const launcher = (program, script, version, architecture) => `#!/bin/sh
# A stand-in for ${program} on ${architecture}. It runs only on a lab host.
version='${version}'
. /opt/lab/${script}
${"#".repeat(63).concat("\n").repeat(1024)}`;

export const checksums = (architecture, files) => [
  `sha256sum-${architecture}.txt`,
  files.map(([name, content]) => `${createHash("sha256").update(content).digest("hex")}  ${name}\n`).join(""),
];

/** The settings that the units of both distributions have upstream. */
export const unitFile = ({ description, conflicts, environmentFile, commands }) => `[Unit]
Description=${description}
Wants=network-online.target
After=network-online.target
${conflicts ? `Conflicts=${conflicts}\n` : ""}
[Install]
WantedBy=multi-user.target

[Service]
Type=notify
EnvironmentFile=-/etc/default/%N
EnvironmentFile=-/etc/sysconfig/%N
EnvironmentFile=-${environmentFile}
KillMode=process
Delegate=yes
LimitNOFILE=1048576
TasksMax=infinity
TimeoutStartSec=0
Restart=always
RestartSec=5s
ExecStartPre=-/sbin/modprobe br_netfilter
ExecStartPre=-/sbin/modprobe overlay
${commands}
`;

/** These scripts end processes and delete folders, so they run nowhere but on a lab host. */
export const labScript = (body) => `#!/bin/sh
[ -d /opt/lab/k3s ] || { echo "This stand-in runs only on a lab host." >&2; exit 1; }
${body}`;
