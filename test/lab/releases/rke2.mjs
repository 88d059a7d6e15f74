// The files of an RKE2 release, after bundle/ and scripts/package-* upstream.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { checksums, labScript, launcher, unitFile } from "./files.mjs";

const imageSets = ["", "-core", "-canal", "-calico", "-cilium", "-flannel", "-multus", "-traefik"];

const killAll = labScript(String.raw`data=/var/lib/rancher/rke2
systemctl stop rke2-server rke2-agent
family() { echo "$1"; for child in $(ps -o pid= --ppid "$1"); do family "$child"; done; }
for shim in $(ps -ww -e -o pid=,args= | sed -n "s|^ *\([0-9]*\) $data/data/[^/]*/bin/containerd-shim.*|\1|p"); do
  kill -9 $(family "$shim")
done
rm -rf /var/lib/cni /var/log/pods /var/log/containers $data/agent/pod-manifests/*.yaml
`);

const uninstall = labScript(`/usr/local/bin/rke2-killall.sh
systemctl disable rke2-server rke2-agent
systemctl reset-failed rke2-server rke2-agent
rm -f /usr/local/lib/systemd/system/rke2-* /etc/systemd/system/rke2-*.service /usr/local/bin/rke2 /usr/local/bin/rke2-*.sh
rm -rf /usr/local/share/rke2 /etc/rancher/rke2 /etc/rancher/node /etc/cni /opt/cni/bin /var/lib/kubelet /var/lib/rancher/rke2
rmdir /etc/rancher /var/lib/rancher
systemctl daemon-reload
`);

const unit = (role, other) =>
  unitFile({
    description: `Rancher Kubernetes Engine v2 (${role})`,
    conflicts: `rke2-${other}.service`,
    environmentFile: "/usr/local/lib/systemd/system/%N.env",
    commands: `ExecStart=/usr/local/bin/rke2 ${role}`,
  });

const bundle = (version, architecture) => ({
  "bin/rke2": launcher("rke2", "k3s/rke2/launch.sh", version, architecture),
  "bin/rke2-killall.sh": killAll,
  "bin/rke2-uninstall.sh": uninstall,
  "lib/systemd/system/rke2-server.service": unit("server", "agent"),
  "lib/systemd/system/rke2-agent.service": unit("agent", "server"),
  "lib/systemd/system/rke2-server.env": "HOME=/root\n",
  "lib/systemd/system/rke2-agent.env": "HOME=/root\n",
  "share/rke2/rke2-cis-sysctl.conf":
    "vm.panic_on_oom=0\nvm.overcommit_memory=1\nkernel.panic=10\nkernel.panic_on_oops=1\n",
  "share/rke2/LICENSE.txt": "Stands in for the licence.\n",
});

function tarball(files) {
  const folder = mkdtempSync(join(tmpdir(), "rke2-bundle-"));
  try {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true, mode: 0o755 });
      writeFileSync(join(folder, path), content, { mode: path.startsWith("bin/") ? 0o755 : 0o644 });
    }
    return execFileSync("tar", ["-cz", "-C", folder, "bin", "lib", "share"]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const rke2 = {
  versions: ["v1.33.6+rke2r1", "v1.34.2+rke2r1", "v1.34.3+rke2r1"],
  isProgram: (name) => name.startsWith("rke2.linux-"),
  filesOf: (version) =>
    ["amd64", "arm64"].flatMap((architecture) => {
      const images = imageSets
        .flatMap((set) => ["tar.gz", "tar.zst"].map((type) => `rke2-images${set}.linux-${architecture}.${type}`))
        .map((name) => [name, `Stands in for ${name} of ${version}.\n`]);
      const files = [...images, [`rke2.linux-${architecture}.tar.gz`, tarball(bundle(version, architecture))]];
      return [...files, checksums(architecture, files)];
    }),
};
