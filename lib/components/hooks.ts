import type * as Command from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { sh } from "../host/shell";
import type { Node } from "../spec/node";
import { isPlain, PLAIN_FIX, type Refuse } from "./addons";
import type { Transform } from "./args";
import type { HookArgs } from "./host-args";
import { describeNode } from "./node";

const SUFFIXES = { beforeInstall: "before-install", afterJoin: "after-join" };

function load(refuse: Refuse): typeof Command {
  try {
    require.resolve("@pulumi/command");
  } catch {
    refuse("hooks", "possible without @pulumi/command", "Run `npm install @pulumi/command`.");
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports, @typescript-eslint/no-unsafe-return -- only hooks need it
  return require("@pulumi/command");
}

/** The script is on no command line, and a command in it that reads its input does not swallow the rest. */
export const hookInput = (script: string): string => sh`(set -e; eval ${script}) </dev/null`.source;

/** The hooks of one pool. */
export class Hooks {
  constructor(
    given: HookArgs = {},
    private readonly parent: pulumi.Resource,
    private readonly transform: Transform | undefined,
    private readonly refuse: Refuse,
  ) {
    if (!isPlain(given)) refuse("hooks", "a plain object", PLAIN_FIX);
  }

  /** The hook's resource for one machine. A preview may not know the node. */
  run(
    hook: keyof HookArgs,
    script: pulumi.Input<string>,
    machine: string,
    node: pulumi.Output<Node | undefined>,
    dependsOn: pulumi.Resource[],
  ): pulumi.Resource {
    const connection = node.apply(async (known) =>
      known ? (await describeNode(known)).connection : { host: machine },
    );
    const args = {
      connection,
      create: "/bin/sh -s",
      stdin: pulumi.secret(
        pulumi.output(script).apply((text) => hookInput(String(text ?? "").replaceAll("\r\n", "\n"))),
      ),
      triggers: [pulumi.unsecret(node.apply((known) => known?.survey.machineId ?? ""))],
      addPreviousOutputInEnv: false,
    };
    const name = `${machine}/${SUFFIXES[hook]}`;
    const opts = { parent: this.parent, dependsOn, additionalSecretOutputs: ["stdout", "stderr"] };
    this.transform?.(args, opts, name);
    return new (load(this.refuse).remote.Command)(name, args, opts);
  }
}
