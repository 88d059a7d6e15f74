// Debian's containerd and runc for a host, and images for them to run.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runtimeRoot } from "./paths.mjs";

const tar = (...args) => execFileSync("tar", ["-c", ...args], { maxBuffer: 2 ** 28 });

/** An archive of one image that holds /bin/busybox, and sleeps. */
export function busyboxImage(name) {
  const layer = tar("-C", runtimeRoot, "bin/busybox");
  const files = {
    "layer.tar": layer,
    "manifest.json": JSON.stringify([{ Config: "config.json", RepoTags: [name], Layers: ["layer.tar"] }]),
    "config.json": JSON.stringify({
      architecture: "amd64",
      os: "linux",
      config: { Entrypoint: ["/bin/busybox", "sleep", "1000000"] },
      rootfs: { type: "layers", diff_ids: [`sha256:${createHash("sha256").update(layer).digest("hex")}`] },
    }),
  };
  const folder = mkdtempSync(join(tmpdir(), "image-"));
  try {
    for (const [file, content] of Object.entries(files)) writeFileSync(join(folder, file), content);
    return tar("-C", folder, ...Object.keys(files));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** An agent that starts on this host afterwards runs the real containerd and kubelet. */
export async function equipWithRuntime(host) {
  const programs = [
    ...["-C", join(runtimeRoot, "usr/bin"), "containerd", "containerd-shim-runc-v2", "ctr"],
    ...["-C", join(runtimeRoot, "usr/sbin"), "runc"],
  ];
  for (const [script, input] of [
    ["mkdir /opt/runtime && tar -x -C /opt/runtime", tar(...programs)],
    ["cat >/opt/runtime/pause.tar", busyboxImage("lab.invalid/pause:1")],
  ]) {
    const { status, stderr } = await host.run(script, { input });
    if (status !== 0) throw new Error(`equipping ${host.name}: ${stderr}`);
  }
}
