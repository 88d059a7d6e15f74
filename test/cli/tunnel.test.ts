import assert from "node:assert/strict";
import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { serveCredentials } from "../../lib/cli/kubeconfig/credential-server";
import { listen } from "../../lib/util/listen";
import { scratch } from "../platform/certificates";
import { COMMAND } from "./command";

test("the credential plugin gets the key only with the kubeconfig's secret", async () => {
  const { exec } = await serveCredentials(() => ({ cert: "the certificate", key: "the key" }));
  const [{ name, value }] = exec.env;
  const ask = (secret) => promisify(execFile)(exec.command, exec.args, { env: { [name]: secret }, timeout: 60_000 });
  assert.equal(JSON.parse((await ask(value)).stdout).status.clientKeyData, "the key");
  await assert.rejects(ask("a guess"), { code: 1, stdout: "" });
  assert.ok(!JSON.stringify(exec.args).includes(value), "a command line is public");
});

test(
  "on an empty stack the tunnel runs its command, outlasts Ctrl-C, and ends with its status",
  { timeout: 120_000 },
  async () => {
    const folder = scratch();
    writeFileSync(join(folder, "pulumi"), "#!/bin/sh\necho '{}'\n", { mode: 0o755 });
    const script = "trap 'sleep 1; exit 7' INT; echo \"$1\"; for _ in $(seq 100); do sleep 1; done";
    const env = { ...process.env, PATH: folder + delimiter + process.env.PATH, TMPDIR: folder };
    const args = [...COMMAND.slice(1), "tunnel", "--port=0", "--", "sh", "-c", script, "sh", "--port $HOME"];
    const tunnel = spawn(COMMAND[0], args, { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
    const listLeftovers = () => readdirSync(folder).filter((name) => name.startsWith("kubewright-tunnel-"));
    assert.equal(String((await once(tunnel.stdout, "data"))[0]), "--port $HOME\n");
    assert.equal(listLeftovers().length, 1);
    process.kill(-tunnel.pid, "SIGINT");
    assert.deepEqual([(await once(tunnel, "exit"))[0], listLeftovers()], [7, []]);
  },
);

/** Runs a tunnel whose `pulumi` is this script. */
function runTunnel(pulumi: string, command: string[], more = {}) {
  const folder = scratch();
  writeFileSync(join(folder, "pulumi"), `#!/bin/sh\n${pulumi}\n`, { mode: 0o755 });
  const env = { ...process.env, PATH: folder + delimiter + process.env.PATH, TMPDIR: folder, ...more };
  const args = [...COMMAND.slice(1), "tunnel", ...command];
  return spawnSync(COMMAND[0], args, { env, encoding: "utf8", timeout: 40_000 });
}

test("a tunnel does not follow `pulumi stack select` to another stack", async () => {
  const listener = createServer();
  const port = await listen(listener, "127.0.0.1", 0);
  await once(listener.close(), "close");
  const pulumi = `[ -e "$0.asked" ] && stack=prod || stack=dev
touch "$0.asked"
echo '{"deployment":{"resources":[{"type":"pulumi:pulumi:Stack","urn":"urn:pulumi:'$stack'::p::pulumi:pulumi:Stack::p"}]}}'`;
  const client = `require("net").connect(${port}, "127.0.0.1").on("error", () => {}).resume()`;
  const { stderr } = runTunnel(pulumi, [`--port=${port}`, "--", process.execPath, "-e", client]);
  assert.match(stderr, /selected stack is now prod, and this tunnel keeps to dev/);
});

test("a tunnel that cannot write its kubeconfig says so, and ends", () => {
  const { status, stderr } = runTunnel("echo '{}'", ["--port=0", "--", "true"], {
    TMPDIR: join(scratch(), "missing"),
    TSX_DISABLE_CACHE: "1",
  });
  assert.equal(status, 2);
  assert.match(stderr, /cannot be written \(ENOENT\).*TMPDIR/);
});

test("a signal that comes just as the tunnel starts its command does not kill it", () => {
  const preload = join(scratch(), "signal.cjs");
  writeFileSync(
    preload,
    `process.on("removeListener", (name) => {
      if (/^SIG/.test(name) && process.listenerCount(name) === 0) process.kill(process.pid, name);
    });`,
  );
  const { status, signal } = runTunnel("echo '{}'", ["--port=0", "--", "sh", "-c", "exit 7"], {
    NODE_OPTIONS: `--require ${JSON.stringify(preload)}`,
  });
  assert.deepEqual([status, signal], [7, null]);
});
