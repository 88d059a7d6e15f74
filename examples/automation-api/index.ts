// Builds a cluster from a program of your own, with no Pulumi.yaml. The first host is the server.
//
//   npx tsx index.ts up pi-1 pi-2
//   npx tsx index.ts destroy
//
// SSH_USER, K3S_VERSION and K3S_MIRROR are optional. The backend is the one that `pulumi login` chose.
import { execFileSync } from "node:child_process";
import { LocalWorkspace } from "@pulumi/pulumi/automation";
import { ControlPlane, WorkerPool } from "pulumi-kubewright";

const [command, server, ...workers] = process.argv.slice(2);

async function program(): Promise<Record<string, unknown>> {
  const controlPlane = new ControlPlane("embedded", {
    distribution: "k3s",
    version: process.env.K3S_VERSION,
    mirror: process.env.K3S_MIRROR,
    ssh: { user: process.env.SSH_USER },
    machines: [{ host: server }],
  });
  new WorkerPool("workers", { controlPlane, machines: workers.map((host) => ({ host })) });
  return { kubeconfig: controlPlane.kubeconfig, endpoint: controlPlane.endpoint };
}

async function main(): Promise<void> {
  if (command !== "destroy" && (command !== "up" || !server)) throw new Error("Usage: up SERVER [WORKER...] | destroy");
  // Pulumi starts the provider in this folder, so the packages must resolve from here. Its default, a temporary
  // folder, has none.
  const workDir = __dirname;
  const stack = await LocalWorkspace.createOrSelectStack(
    { projectName: "embedded", stackName: "dev", program },
    { workDir },
  );

  if (command === "up") {
    const { outputs } = await stack.up({ onOutput: (text) => process.stdout.write(text) });
    console.log(`The API is at ${outputs.endpoint.value}`);
  } else {
    // With Pulumi 3.181 or later this is `await stack.destroy()`. Current SDKs refuse that on older engines.
    execFileSync("pulumi", ["destroy", "--yes", "--stack", stack.name], { cwd: workDir, stdio: "inherit" });
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
