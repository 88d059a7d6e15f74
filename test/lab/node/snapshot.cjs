// The entry point of `node --build-snapshot`. It evaluates the modules named in its argument, unchanged, and a process
// that starts from the snapshot finds them in `require.cache`. Node's own loader does not run while a snapshot is built.
const { readFileSync } = require("node:fs");
const Module = require("node:module");
const { dirname } = require("node:path");
const util = require("node:util");
const { compileFunction } = require("node:vm");

const { from, modules, deferred, http2Constants } = JSON.parse(process.argv[2]);

// These hold native handles, which a snapshot cannot. With `net` in it, which `v8` loads, worker threads abort.
const native = /^(node:)?(http|https|http2|tls|net|dns|zlib|child_process|inspector|readline|tty|v8)$/;
let building = true;

/** Loads at its first use, which must come after the snapshot. A member taken before is one more such value. */
function later(load, known = {}) {
  const real = () => {
    if (building) throw new Error("a deferred module is used while others load");
    return load();
  };
  return new Proxy(function () {}, {
    get: (_, key) => (Object.hasOwn(known, key) ? known[key] : building ? later(() => real()[key]) : real()[key]),
    apply: (_, self, args) => Reflect.apply(real(), self, args),
    construct: (_, args) => Reflect.construct(real(), args),
  });
}

function evaluate(file) {
  const module = Object.assign(new Module(file), { filename: file, paths: Module._nodeModulePaths(dirname(file)) });
  Module._cache[file] = module;
  const text = readFileSync(file, "utf8");
  if (file.endsWith(".json")) module.exports = JSON.parse(text);
  else {
    const body = compileFunction(text, ["exports", "require", "module", "__filename", "__dirname"], { filename: file });
    body.call(module.exports, module.exports, requireFrom(file), module, file, dirname(file));
  }
  module.loaded = true;
}

function requireFrom(parent) {
  const real = Module.createRequire(parent);
  return Object.assign((name) => {
    if (!building) return real(name);
    // TypeScript's import wrappers copy every member of a module that lacks this mark.
    const mark = { __esModule: true };
    if (native.test(name)) {
      return later(() => real(name), { ...mark, ...(name.endsWith("http2") && { constants: http2Constants }) });
    }
    // A copy of its members would run their getters, and one of those loads `net`.
    if (/^(node:)?util$/.test(name)) return { __proto__: util, ...mark, default: util };
    if (Module.isBuiltin(name)) return process.getBuiltinModule(name);
    const file = real.resolve(name);
    if (deferred.some((part) => file.includes(part))) return later(() => real(name), mark);
    if (!Module._cache[file]) evaluate(file);
    return Module._cache[file].exports;
  }, real);
}

modules.forEach((name) => requireFrom(from)(name));
building = false;
