// The files of a k3s release.
import { checksums, launcher } from "./files.mjs";

const binaries = { amd64: "k3s", arm64: "k3s-arm64", arm: "k3s-armhf" };

export const k3s = {
  versions: ["v1.33.6+k3s1", "v1.34.2+k3s1", "v1.34.3+k3s1"],
  isProgram: (name) => Object.values(binaries).includes(name),
  filesOf: (version) =>
    Object.entries(binaries).flatMap(([architecture, binary]) => {
      const files = [
        [`k3s-airgap-images-${architecture}.tar.zst`, `Stands in for the ${architecture} images of ${version}.\n`],
        [binary, launcher("k3s", "k3s/launch.sh", version, architecture)],
      ];
      return [...files, checksums(architecture, files)];
    }),
};
