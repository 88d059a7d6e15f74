// Applies a server's manifests folder, after pkg/deploy upstream. A failure is only logged, and is tried again.
import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { parse } from "node:path";
import { promisify } from "node:util";
import { toolPath } from "./children.mjs";
import { splitCommas } from "./config.mjs";
import { read } from "./files.mjs";
import { repeat } from "./http.mjs";
import { error } from "./log.mjs";

export function watchManifests({ config, folder }) {
  const manifests = `${folder}/manifests`;
  const applied = new Map();
  const skipped = (name) =>
    existsSync(`${manifests}/${name}.skip`) || splitCommas(config.disable).includes(parse(name).name);
  repeat(15_000, async () => {
    const names = existsSync(manifests) ? readdirSync(manifests, { recursive: true }).sort() : [];
    for (const name of names.filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name) && !skipped(name))) {
      const file = `${manifests}/${name}`;
      const content = read(file);
      if (applied.get(name) === content) continue;
      const args = [
        "apply",
        "--server-side",
        "--force-conflicts",
        "--kubeconfig",
        config["write-kubeconfig"],
        "-f",
        file,
      ];
      await promisify(execFile)(toolPath("kubectl"), args, { timeout: 60_000 }).then(
        () => applied.set(name, content),
        ({ stderr }) => error(`Failed to process config: failed to process ${file}: ${stderr.trim()}`),
      );
    }
  });
}
