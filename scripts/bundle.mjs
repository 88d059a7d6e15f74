// Every Pulumi command starts a provider process, which would spend most of our time in it on finding and opening
// several hundred modules. This writes them into one file.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { build } from "esbuild";

const repository = join(import.meta.dirname, "..");
const outfile = join(repository, "dist/resources/provider.bundle.js");
const noticeFile = `${outfile}.LICENSE.txt`;

/** What every run loads. The other packages stay where they are installed, and load when they are needed. */
const INLINED = ["zod", "yaml", "ipaddr.js", "fastest-levenshtein"];
const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(repository, "package.json"), "utf8"));

/** A cloud's inspector is loaded beside the bundle, and what it throws has to be of the class that the bundle knows. */
const oneErrorClass = {
  name: "one DiagnosticError",
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/diagnostic$/ }, ({ resolveDir, path }) =>
      relative(join(repository, "lib/diagnostics/diagnostic"), join(resolveDir, path)) === ""
        ? { path: "../diagnostics/diagnostic.js", external: true }
        : undefined,
    ),
};

function licenceOf(name) {
  const folder = join(repository, "node_modules", name);
  const { version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version}\n\n${readFileSync(join(folder, file), "utf8")}`;
}

await build({
  absWorkingDir: repository,
  entryPoints: ["lib/resources/provider.ts"],
  outfile,
  bundle: true,
  platform: "node",
  target: "node22",
  external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !INLINED.includes(name)),
  plugins: [oneErrorClass],
  banner: { js: `// It holds copies of ${INLINED.join(", ")}. See provider.bundle.js.LICENSE.txt.` },
  logLevel: "warning",
});
writeFileSync(noticeFile, INLINED.map(licenceOf).join("\n\n"));
