// Air-gap archives, after pkg/agent/containerd in k3s and pkg/bootstrap in RKE2. The mirror's are a line of text that
// names the archive and its release.
import { existsSync, readdirSync, statSync } from "node:fs";
import { read } from "./files.mjs";
import { fatal, info } from "./log.mjs";
import { isRke2, version } from "./program.mjs";

/** Other hosts are taken to pull whatever they lack. test/lab/air-gap.mjs leaves this file. */
const canPull = () => !existsSync("/etc/lab-air-gap");

export function imageArchives(config) {
  const folder = `${config["data-dir"]}/agent/images`;
  return (existsSync(folder) ? readdirSync(folder, { recursive: true }) : [])
    .filter((name) => /\.(tar(\.(lz4|bz2|gz|zst))?|tbz|tgz|tzst)$/.test(name))
    .map((name) => `${folder}/${name}`);
}

/** The sets of images that an archive holds for this release and architecture. */
function setsIn(file) {
  if (statSync(file).size > 200) return [];
  const [, what, release] = read(file).match(/^Stands in for (.*) of (\S+)\.\n$/) ?? [];
  if (release !== version || !what.includes("amd64")) return [];
  const set = what.match(/^rke2-images-(\w+)\./)?.[1];
  return set ? [set] : ["core", "canal"];
}

const holds = (config, set) => imageArchives(config).some((file) => setsIn(file).includes(set));

/** Whether the images of a set, such as RKE2's `cilium`, are here or can be pulled. */
export const hasImages = (config, set) => canPull() || holds(config, set);

/** RKE2's own kubelet comes in an image. k3s starts without any. */
export function importImages(config) {
  for (const file of imageArchives(config)) if (setsIn(file).length > 0) info(`Imported images from ${file}`);
  if (!isRke2 || hasImages(config, "core")) return;
  fatal(`failed to get runtime image rancher/rke2-runtime:${version.replace("+", "-")}: no route to a registry`);
}
