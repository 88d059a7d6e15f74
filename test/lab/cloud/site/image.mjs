// What makes the Debian root a cloud image: no users, no host keys, and cloud-init with a seed on disk.
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { succeed } from "../../command.mjs";
import { createSystem } from "../../hosts/disk.mjs";
import { debianRoot } from "../../paths.mjs";

const words = (text) => text.split(/\s+/);

const settings = {
  network: { config: "disabled" },
  prefer_fqdn_over_hostname: false,
  ssh_genkeytypes: ["ecdsa", "ed25519"],
  // Debian's lists, without the modules that want disks, a console or another service.
  cloud_init_modules: words(
    "bootcmd write-files set_hostname update_hostname update_etc_hosts ca-certs users-groups ssh",
  ),
  // Each stage is a start of Python, so the config stage is masked, and its three modules open the final one.
  cloud_final_modules: words(`set-passwords timezone runcmd
    package-update-upgrade-install write-files-deferred scripts-per-once scripts-per-boot
    scripts-per-instance scripts-user final-message`),
};

export function noCloudSeed({ id, name, keys, userData }) {
  const metadata = { "instance-id": String(id), "local-hostname": name, "public-keys": keys };
  return { source: "NoCloud", files: { "nocloud/meta-data": JSON.stringify(metadata), "nocloud/user-data": userData } };
}

/** `vendor` adds to the settings of cloud-init. */
export async function createImage(upper, name, { source, files }, vendor = {}) {
  const { place, write } = createSystem(upper, name);
  write("etc/hosts", `127.0.0.1 localhost\n127.0.1.1 ${name}\n::1 ip6-localhost\n`);
  for (const file of ["passwd", "shadow", "group", "gshadow"]) {
    const text = readFileSync(join(debianRoot, "etc", file), "utf8").replace(/^(pi|ubuntu):.*\n/gm, "");
    write(`etc/${file}`, text, file.endsWith("shadow") ? 0o600 : 0o644);
  }
  // To an overlay, this device means that the file below is deleted.
  for (const home of ["home/pi", "home/ubuntu"]) await succeed("mknod", [place(home), "c", "0", "0"]);

  symlinkSync("/dev/null", place("etc/systemd/system/cloud-config.service"));
  // No other source is tried, so nothing dials a metadata service.
  write("etc/cloud/cloud.cfg.d/99-lab.cfg", stringify({ datasource_list: [source], ...settings, ...vendor }));
  for (const [path, content] of Object.entries(files)) write(`var/lib/cloud/seed/${path}`, content, 0o600);
}
