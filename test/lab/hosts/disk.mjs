// What makes one host differ from the shared Debian root: the upper layer of its overlay.
import { randomBytes } from "node:crypto";
import { chownSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { succeed } from "../command.mjs";
import { keyFile } from "../paths.mjs";

const users = [
  { home: "root", id: 0, mode: 0o700 },
  { home: "home/pi", id: 1000, mode: 0o755 },
  { home: "home/ubuntu", id: 1001, mode: 0o755 },
];

// These want hardware, a terminal or the internet.
const maskedUnits = `getty.target console-getty.service systemd-logind.service timers.target e2scrub_reap.service
  systemd-modules-load.service modprobe@.service systemd-sysctl.service systemd-binfmt.service
  proc-sys-fs-binfmt_misc.automount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount
  sys-fs-fuse-connections.mount dev-hugepages.mount systemd-journald-audit.socket systemd-random-seed.service
  systemd-update-utmp.service systemd-update-utmp-runlevel.service`.split(/\s+/);

// systemd runs its generators at every reload.
const maskedGenerators =
  `cryptsetup debug fstab getty gpt-auto hibernate-resume integritysetup rc-local run system-update
  sysv veritysetup`.split(/\s+/);

/** What every host has. Returns the means to add more. */
export function createSystem(upper, hostname) {
  const place = (path) => {
    mkdirSync(dirname(join(upper, path)), { recursive: true });
    return join(upper, path);
  };
  const write = (path, text, mode = 0o644) => writeFileSync(place(path), text, { mode });

  write("etc/hostname", `${hostname}\n`);
  write("etc/machine-id", `${randomBytes(16).toString("hex")}\n`, 0o444);
  write("etc/resolv.conf", "");
  write(
    "etc/nsswitch.conf",
    "passwd: files\ngroup: files\nshadow: files\nhosts: files\nservices: files\nprotocols: files\n",
  );
  write("etc/ssh/sshd_config.d/lab.conf", "LogLevel VERBOSE\n");
  for (const unit of maskedUnits) symlinkSync("/dev/null", place(`etc/systemd/system/${unit}`));
  for (const name of maskedGenerators)
    symlinkSync("/dev/null", place(`etc/systemd/system-generators/systemd-${name}-generator`));
  return { place, write };
}

/** `hostKeys` has the bits of each type of key. Returns the means to add more. */
export async function createDisk(upper, hostname, hostKeys = { ed25519: "256", ecdsa: "256", rsa: "1024" }) {
  const { place, write } = createSystem(upper, hostname);
  write("etc/cloud/cloud-init.disabled", "");
  symlinkSync("/dev/null", place("etc/systemd/system-generators/cloud-init-generator"));
  for (const user of ["pi", "ubuntu"]) write(`etc/sudoers.d/${user}`, `${user} ALL=(ALL) NOPASSWD: ALL\n`, 0o440);

  mkdirSync(join(upper, "home"));
  for (const { home, id, mode } of users) {
    mkdirSync(join(upper, home), { mode });
    mkdirSync(join(upper, home, ".ssh"), { mode: 0o700 });
    write(`${home}/.ssh/authorized_keys`, readFileSync(`${keyFile}.pub`), 0o600);
    for (const path of ["", ".ssh", ".ssh/authorized_keys"]) chownSync(join(upper, home, path), id, id);
  }

  for (const [type, bits] of Object.entries(hostKeys)) {
    const file = place(`etc/ssh/ssh_host_${type}_key`);
    await succeed("ssh-keygen", ["-q", "-t", type, "-b", bits, "-N", "", "-C", `root@${hostname}`, "-f", file]);
  }
  return { place, write };
}
