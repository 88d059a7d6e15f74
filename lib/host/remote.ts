import { randomBytes } from "node:crypto";
import { type Diagnostic, DiagnosticError, type Where, within } from "../diagnostics/diagnostic";
import type { Redactor } from "../diagnostics/redact";
import { paceOf, type Timeouts } from "../spec/pool";
import type { ExecRequest, ExecResult, SshSession } from "../ssh/types";
import { lineReader, open, plainCommand, seal, TERMINAL_READY, terminalCommand } from "./envelope";
import { explain } from "./failure";
import { TAKEN, WAITING } from "./lock";
import { setTimes } from "./pace";
import { quote, type Script, sh } from "./shell";
import { sudoRefused, wantsTerminal } from "./sudo";

const DEFAULT_COMMAND_SECONDS = 120;

export interface Step {
  /** Completes "Could not …". */
  readonly name: string;
  /** Runs as root under `set -eu`. It runs again if the link drops, so it must be repeatable. */
  readonly script: Script;
  /** The default is `timeouts.command`. */
  readonly seconds?: number;
  /** The timeout that `seconds` comes from. */
  readonly timeout?: keyof Timeouts;
  readonly onLine?: (line: string) => void;
  readonly signal?: AbortSignal;
  /** Its standard output holds secrets, and is never quoted. */
  readonly confidential?: boolean;
  /** Where sudo refuses, it runs as the login user, and the outcome says so. */
  readonly orUnprivileged?: boolean;
}

export interface Outcome {
  readonly ending: ExecResult["ending"];
  readonly ok: boolean;
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
  readonly sudoRefusal?: Diagnostic;
}

/** What sudo has shown on one connection. A refused password is not sent again, since accounts lock. */
export interface SudoMemory {
  terminal: boolean;
  /** It has let a step through, and has no password to have done so with. */
  proven?: boolean;
  refusal?: Diagnostic;
}

/** Runs scripts as root on one machine, and explains their failures. */
export class Remote {
  /** The factor by which short probes are stretched. */
  readonly pace: number;
  /** The limit of a step that has none of its own. */
  readonly seconds: number;

  constructor(
    readonly session: SshSession,
    readonly where: Where,
    readonly redactor: Redactor,
    private readonly sudoPassword: string | undefined,
    private readonly sudo: SudoMemory,
    { connect, command }: Pick<Timeouts, "connect" | "command">,
    private readonly progress?: (message: string) => void,
  ) {
    this.pace = paceOf(connect);
    this.seconds = command ?? DEFAULT_COMMAND_SECONDS * this.pace;
  }

  /** Runs a step that has to succeed, and gives its output. */
  async run(step: Step): Promise<string> {
    const outcome = await this.attempt(step);
    if (!outcome.ok) throw this.failure(step, outcome);
    return outcome.stdout;
  }

  async attempt(step: Step): Promise<Outcome> {
    if (this.sudo.refusal && !step.orUnprivileged) throw this.fail(this.sudo.refusal);
    const mark = randomBytes(12).toString("hex");
    const sudoPassword = this.sudo.refusal ? undefined : this.sudoPassword;
    const { seconds = this.seconds } = step;
    const script = sh`${[setTimes(this.pace, seconds), step.script]}`;
    const { terminal, proven } = this.sudo;
    const stdin = seal({ script, mark, sudoPassword, proven, orUnprivileged: step.orUnprivileged ?? false });
    const reader = (): ((text: string) => void) | undefined => step.onLine && lineReader(mark, step.onLine);
    let read = reader();
    const result = await this.exec({
      ...(terminal
        ? { command: terminalCommand(stdin), pty: true, stdinAfter: TERMINAL_READY }
        : { command: plainCommand }),
      stdin,
      timeoutMs: seconds * 1000,
      signal: step.signal,
      onOutput: (text) => {
        if (text.includes(WAITING)) this.progress?.(`waiting for another run to finish on ${this.where.host}`);
        if (text.includes(TAKEN)) this.progress?.(`going on to ${step.name}`);
        read?.(text);
      },
      onRetry: () => (read = reader()),
    });
    const opened = open(terminal ? result.stdout.replace(/\r+\n/g, "\n") : result.stdout, mark);

    if (opened.refusal !== undefined) {
      if (wantsTerminal(opened.refusal) && !terminal) {
        this.sudo.terminal = true;
        return this.attempt(step);
      }
      this.sudo.refusal ??= sudoRefused(
        this.session.user,
        this.redactor.tail(opened.refusal),
        sudoPassword !== undefined,
      );
      if (!step.orUnprivileged) throw this.fail(this.sudo.refusal);
    }
    // Where the script never began, the login itself has the explanation: nologin, or an expired password.
    const began = result.stdout.includes(`${mark}:begin`);
    if (!began && proven && result.ending === "exited") {
      this.sudo.proven = false;
      return this.attempt(step);
    }
    if (began && this.sudoPassword === undefined) this.sudo.proven = this.sudo.refusal === undefined;
    return {
      ending: result.ending,
      ok: opened.status === 0,
      status: opened.status ?? result.status,
      stdout: began ? opened.stdout : result.stdout,
      stderr: opened.status === undefined ? result.stderr : opened.stderr,
      sudoRefusal: opened.refusal === undefined ? undefined : this.sudo.refusal,
    };
  }

  /** Sends bytes into a file of the login user's, with no terminal or sudo in their way, and gives its path. */
  async upload(bytes: () => NodeJS.ReadableStream, seconds: number): Promise<string> {
    const path = `/var/tmp/kubewright-${randomBytes(12).toString("hex")}`;
    // An interrupted run looks like the end of the bytes, but sshd then closes standard error too.
    const script = sh`umask 077; rm -f ${path}; set -C; cat >${path} && sleep 0.3 && (echo >&2) || { rm -f ${path}; exit 1; }`;
    const result = await this.exec({
      command: `/bin/sh -c ${quote(script.source)}`,
      stdin: bytes,
      timeoutMs: seconds * 1000,
    });
    if (result.status === 0) return path;
    await this.attempt({ name: "remove a broken upload", script: sh`rm -f ${path}` });
    throw this.failure({ name: "upload a file", seconds, timeout: "download" }, { ...result, ok: false });
  }

  failure(step: Omit<Step, "script">, outcome: Outcome): DiagnosticError {
    return this.fail(explain(step, step.seconds ?? this.seconds, outcome, this.redactor));
  }

  fail(diagnostic: Diagnostic): DiagnosticError {
    return new DiagnosticError(within(this.where, diagnostic));
  }

  private exec(request: ExecRequest): Promise<ExecResult> {
    return placed(this.where, this.session.exec(request));
  }
}

/** Adds the place to whatever diagnostics a promise is rejected with. */
export async function placed<T>(where: Where, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (thrown) {
    if (!(thrown instanceof DiagnosticError)) throw thrown;
    throw new DiagnosticError(...thrown.diagnostics.map((diagnostic) => within(where, diagnostic)));
  }
}
