import { spawn } from "node:child_process";
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import * as z from "zod";
import { decodeAdminConfig } from "../../cluster/kubernetes/admin";
import { ApiTunnel, type TunnelEnd } from "../../cluster/kubernetes/tunnel";
import { getDiagnostics, getErrorCode } from "../../diagnostics/diagnostic";
import { quote } from "../../host/shell";
import type { Node } from "../../spec/state/node";
import { DEFAULT_TUNNEL_PORT, formatTunnelUrl, TUNNEL_ADDRESS } from "../../spec/tunnel";
import { listen } from "../../util/listen";
import { parseFlags } from "../flags";
import { formatKubeconfig } from "../kubeconfig/context";
import { serveCredentials } from "../kubeconfig/credential-server";
import { printDiagnostic, printNote } from "../notes";
import { addStackOptions, readStack, selectCluster, withRun } from "../stack";
import { requireServers } from "../stack/servers";
import { addExamples, UsageError } from "../usage";

/** Without a server, each check reads the stack again, so those are rarer. */
const CHECK_PAUSES_MS = { connected: 5000, waiting: 15_000 };

const flags = z.object({
  port: z
    .string()
    .refine((text) => /^\d+$/.test(text) && Number(text) <= 65_535, "This is a port, from 0 to 65535.")
    .transform(Number)
    .default(DEFAULT_TUNNEL_PORT),
});

const listenOn = (listener: Server, port: number): Promise<number> =>
  listen(listener, TUNNEL_ADDRESS, port).catch((thrown: unknown) => {
    throw new UsageError(`Cannot listen on port ${port} (${getErrorCode(thrown)}). Give another --port, or 0 for any.`);
  });

/** The new listener comes first, since a signal that has none kills the process, even if only for a moment. */
function replaceListeners(signal: NodeJS.Signals, listener: () => void): void {
  const earlier = process.listeners(signal);
  process.on(signal, listener);
  for (const one of earlier) process.off(signal, one);
}

/** Returns the command's exit status. The tunnel outlasts a signal, since Pulumi finishes its steps after Ctrl-C. */
async function runCommand(program: string, args: readonly string[], kubeconfig: string): Promise<number> {
  const child = spawn(program, args, { stdio: "inherit", env: { ...process.env, KUBECONFIG: kubeconfig } });
  // A terminal sends Ctrl-C to the command too, and Pulumi would take a second one for an order to stop at once.
  replaceListeners("SIGINT", () => undefined);
  for (const signal of ["SIGHUP", "SIGTERM"] as const) replaceListeners(signal, () => child.kill(signal));
  return new Promise((resolve, reject) => {
    child.on("error", (thrown) => reject(new UsageError(`Cannot run ${program} (${getErrorCode(thrown)}).`)));
    child.on("exit", (status, signal) => resolve(status ?? 128 + constants.signals[signal ?? "SIGKILL"]));
  });
}

/** A kubeconfig in a folder of its own, which goes when this process ends. */
async function createKubeconfig(
  server: string,
): Promise<{ path: string; update: (name: string, end: TunnelEnd) => void }> {
  const folder = mkdtempSync(join(tmpdir(), "kubewright-tunnel-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const path = join(folder, "kubeconfig");
  let [latest, written]: [TunnelEnd?, string?] = [];
  const user = await serveCredentials(() => latest && decodeAdminConfig(latest.admin));
  const update = (name: string, end: TunnelEnd): void => {
    latest = end;
    const text = formatKubeconfig({
      name,
      cluster: { ...end.admin.clusters[0].cluster, server },
      userName: name,
      user,
    });
    // The user may have set a namespace in the file since.
    if (text === written) return;
    writeFileSync(`${path}.part`, (written = text), { mode: 0o600 });
    renameSync(`${path}.part`, path);
  };
  return { path, update };
}

/** Tries the tunnel every few seconds, until the signal. */
async function watch(tunnel: ApiTunnel, signal: AbortSignal, onLost: (thrown: unknown) => void): Promise<void> {
  let state: keyof typeof CHECK_PAUSES_MS = "connected";
  while (await sleep(CHECK_PAUSES_MS[state], true, { signal }).catch(() => false))
    state = await tunnel.check().then(
      () => "connected" as const,
      (thrown: unknown) => (onLost(thrown), "waiting" as const),
    );
}

async function openTunnel([program, ...args]: string[], options: unknown): Promise<void> {
  const { port } = parseFlags(flags, options);
  const stack = await readStack(options);
  let name = "";
  let stackName = stack.name;
  const findServers = (from: typeof stack): Node[] => {
    // After `pulumi stack select`, the same kubeconfig would otherwise lead to another cluster, as its admin.
    stackName ??= from.name;
    if (from.name !== undefined && from.name !== stackName)
      throw new UsageError(
        `The selected stack is now ${from.name}, and this tunnel keeps to ${stackName}, where no server answers. If they were replaced, start it again with --stack.`,
      );
    const cluster = selectCluster(from);
    name = cluster.settings.name;
    return requireServers(cluster);
  };
  // The command may be the `pulumi up` that builds the cluster.
  const isUnbuilt = program !== undefined && stack.clusters.every(({ nodes }) => nodes.length === 0);
  const servers = isUnbuilt ? [] : findServers(stack);
  const listener = createServer({ allowHalfOpen: true, noDelay: true });
  const url = formatTunnelUrl(await listenOn(listener, port));
  const kubeconfig = await createKubeconfig(url).catch((thrown: unknown) => {
    listener.close();
    throw new UsageError(`${tmpdir()} cannot be written (${getErrorCode(thrown)}). Set TMPDIR to another folder.`);
  });
  const ending = new AbortController();

  let through: string | undefined;
  let isLossReported = false;
  const reportLoss = (thrown: unknown): void => {
    if (isLossReported || ending.signal.aborted) return;
    [isLossReported, through] = [true, undefined];
    if (thrown instanceof UsageError) printNote(thrown.message);
    else for (const diagnostic of getDiagnostics(thrown)) printDiagnostic({ ...diagnostic, severity: "warning" });
  };
  const onChosen = (end: TunnelEnd): void => {
    kubeconfig.update(name, end);
    const { nodeName } = end.server.survey;
    if (program === undefined && through !== nodeName) printNote(`${url} leads to the API on ${nodeName}.`);
    [isLossReported, through] = [false, nodeName];
  };
  await withRun(stack, async (run) => {
    const reloadServers = async (): Promise<Node[]> => findServers(await readStack(options));
    const tunnel = new ApiTunnel(run, { servers, reloadServers, onChosen });
    listener.on("connection", (client) => void tunnel.carry(client).catch(reportLoss));
    try {
      if (program === undefined) {
        await tunnel.findEnd();
        console.log(`export KUBECONFIG=${quote(kubeconfig.path)}`);
        printNote("Run that line in another terminal. Ctrl-C ends the tunnel.");
        return await watch(tunnel, ending.signal, reportLoss);
      }
      // The command runs without a server too, since it may be the `pulumi up` that repairs them.
      if (!isUnbuilt) await tunnel.findEnd().catch(reportLoss);
      // A loss matters only if the command connects. It may be a `pulumi destroy`.
      void watch(tunnel, ending.signal, () => undefined);
      process.exitCode = await runCommand(program, args, kubeconfig.path);
    } finally {
      ending.abort();
      listener.close();
    }
  });
}

export function defineCommand(command: Command): void {
  command
    .description(
      "Opens a local port to the API through SSH and any bastion, and moves to another server when one is lost. Its kubeconfig logs in as the admin, holds no key, and goes with the tunnel.",
    )
    .argument("[command...]", "run this with KUBECONFIG set, and end with it")
    .option("-p, --port <port>", `the port on ${TUNNEL_ADDRESS}, or 0 for any; the default is ${DEFAULT_TUNNEL_PORT}`)
    .passThroughOptions()
    .action(openTunnel);
  addExamples(
    addStackOptions(command),
    "kubewright tunnel",
    "kubewright tunnel -- kubectl get nodes",
    "kubewright tunnel -- pulumi up",
  );
}
