import js from "@eslint/js";
import globals from "globals";
import tseslint from "typescript-eslint";

// Imports go down this list, never up. See docs/development/architecture.md.
const layers = [
  "cli",
  "importers",
  "automation",
  "testing",
  "clouds",
  "components",
  "resources",
  "cluster",
  "checks",
  "platform",
  "distributions",
  "host",
  "ssh",
  "spec",
];
const pulumiLayers = ["automation", "testing", "clouds", "components", "resources"];
const pureLayers = ["checks", "platform", "distributions", "spec", "diagnostics"];

const layerRules = [...layers, "diagnostics"].map((layer, depth) => {
  const patterns = layers.slice(0, depth).map((above) => ({
    regex: `^(\\.\\./)+${above}/`,
    message: `lib/${layer} is below lib/${above} and may not import it.`,
  }));
  if (!pulumiLayers.includes(layer))
    patterns.push({ regex: "^@pulumi/", message: `lib/${layer} runs without Pulumi.` });
  if (layer !== "ssh") patterns.push({ regex: "^ssh2$", message: "Only lib/ssh touches ssh2." });
  if (pureLayers.includes(layer)) {
    patterns.push({ regex: "^node:(fs|net|dns|http|child_process)", message: `lib/${layer} is pure.` });
  }
  return { files: [`lib/${layer}/**/*.ts`], rules: { "no-restricted-imports": ["error", { patterns }] } };
});

export default tseslint.config(
  { ignores: ["dist/", ".lab/", "**/node_modules/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["**/*.ts"], extends: [tseslint.configs.recommended] },
  { files: ["test/**/*.ts"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
  {
    files: ["lib/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-non-null-assertion": "error",
      "@typescript-eslint/consistent-type-assertions": ["error", { assertionStyle: "never" }],
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
      "no-restricted-syntax": [
        "error",
        {
          selector: "ImportDeclaration[source.value='zod'] > ImportSpecifier[imported.name='z']",
          message: "Write `import * as z`, or the provider's bundle gets all of zod.",
        },
      ],
    },
  },
  ...layerRules,
);
