import { parseArgs } from "node:util";
import { z } from "zod";
import { DiagnosticError, messageOf } from "../diagnostics/diagnostic";
import { type Access, access } from "../spec/access";
import { role } from "../spec/node";
import { controlPlaneArgs, distributionName, MAX_MACHINES, preflight } from "../spec/pool";
import { parseDestination } from "../ssh";

export const USAGE = `Usage: kubewright doctor|status [options] [user@]host[:port]...

doctor runs the checks of a preview on these machines, without Pulumi.
status shows the nodes and etcd members of their cluster, and when these machines' certificates end.
Neither changes anything.

  -i FILE              private key, as in ssh
  -F FILE              ssh_config file, or "none"
  -J HOST[,HOST]       bastions, each as [user@]host[:port]
  --timeout SECONDS    for one login; the default is 15
  --json               print JSON

For doctor:
  --distribution NAME  k3s (the default) or rke2
  --role ROLE          server (the default) or agent
  --version VERSION    the release to check for; the default is the stable channel's
  --mirror URL         where releases come from
  --waive CODE         leave out a check; may be repeated

Passwords come from KUBEWRIGHT_PASSWORD, KUBEWRIGHT_SUDO_PASSWORD and KUBEWRIGHT_KEY_PASSWORD.
Exit status: 0 when nothing blocks, 1 when something does or a node is not Ready, 2 on wrong usage.`;

const FOR_DOCTOR = ["distribution", "role", "version", "mirror", "waive"];

export class UsageError extends Error {}

const flags = z.object({
  distribution: distributionName.default("k3s"),
  role: role.default("server"),
  version: controlPlaneArgs.shape.version,
  mirror: controlPlaneArgs.shape.mirror,
  waive: preflight.out.shape.waive,
  timeout: z.coerce.number("This is a number of seconds.").positive().max(86_400).optional(),
  json: z.boolean().default(false),
});

export interface Options extends z.infer<typeof flags> {
  readonly command: "doctor" | "status";
  /** Each machine, with the words that named it. */
  readonly machines: readonly { readonly given: string; readonly access: Access }[];
}

export function parseOptions(argv: readonly string[], env: NodeJS.ProcessEnv): Options | "help" {
  try {
    const { values, positionals } = parseArgs({
      args: [...argv],
      allowPositionals: true,
      options: {
        identity: { type: "string", short: "i", multiple: true },
        config: { type: "string", short: "F" },
        jump: { type: "string", short: "J" },
        distribution: { type: "string" },
        role: { type: "string" },
        version: { type: "string" },
        mirror: { type: "string" },
        waive: { type: "string", multiple: true },
        timeout: { type: "string" },
        json: { type: "boolean" },
        help: { type: "boolean", short: "h" },
      },
    });
    if (values.help) return "help";
    const [command, ...hosts] = positionals;
    if (command !== "doctor" && command !== "status")
      throw new Error(command === undefined ? "No command was given." : `There is no command "${command}".`);
    const misplaced = command === "status" ? FOR_DOCTOR.find((flag) => flag in values) : undefined;
    if (misplaced) throw new Error(`--${misplaced} is only for doctor.`);
    if (hosts.length === 0 || hosts.length > MAX_MACHINES) throw new Error(`Name from 1 to ${MAX_MACHINES} machines.`);
    if ((values.identity?.length ?? 0) > 1)
      throw new Error("-i takes one key. For several, use IdentityFile in a file given with -F.");
    const shared = {
      privateKey: values.identity?.[0],
      configFile: values.config === "none" ? false : values.config,
      proxy: values.jump === "none" ? [] : values.jump?.split(",").map((hop) => parseDestination(hop)),
      password: env.KUBEWRIGHT_PASSWORD || undefined,
      sudoPassword: env.KUBEWRIGHT_SUDO_PASSWORD || undefined,
      privateKeyPassword: env.KUBEWRIGHT_KEY_PASSWORD || undefined,
    };
    return {
      ...flags.parse(values),
      command,
      machines: hosts.map((given) => ({ given, access: access.parse({ ...shared, ...parseDestination(given) }) })),
    };
  } catch (thrown) {
    if (thrown instanceof z.ZodError)
      throw new UsageError(thrown.issues.map(({ path, message }) => `${String(path[0])}: ${message}`).join("\n"));
    throw new UsageError(
      thrown instanceof DiagnosticError
        ? thrown.diagnostics.map(({ observed }) => observed).join("\n")
        : messageOf(thrown),
    );
  }
}
