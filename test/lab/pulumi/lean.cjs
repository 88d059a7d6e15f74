// Preloaded into the tests' programs and providers. It puts off two things that the SDK does at every start for the
// sake of error messages alone, and that cost as much as all the rest of a small program.
const Module = require("node:module");

function preempt(name, exports) {
  const filename = require.resolve(name, { paths: [require.resolve("@pulumi/pulumi")] });
  require.cache[filename] = Object.assign(new Module(filename), { filename, exports, loaded: true });
  return filename;
}

// Stack frames name the SDK's JavaScript, not its TypeScript.
preempt("source-map-support/register", {});

// The debugger is attached only if a closure is serialized, which then loads the real module.
const hooks = preempt("@pulumi/pulumi/runtime/closure/v8Hooks", {
  isInitializedAsync: async () => delete require.cache[hooks],
});
