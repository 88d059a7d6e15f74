import { spawn } from "node:child_process";
import { constants } from "node:os";

/** The exit status as a shell reports it. */
export const exitStatus = (status, signal) => status ?? 128 + constants.signals[signal];

/** Runs a program to its end. At the time limit its whole process group is killed and the status is 124. */
export function capture(program, args, { input = "", timeout = 60_000, env } = {}) {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { env, detached: true });
    const result = { status: undefined, stdout: "", stderr: "" };
    const finish = (status) => {
      clearTimeout(timer);
      child.stdout.destroy();
      child.stderr.destroy();
      resolve({ ...result, status });
    };
    const timer = setTimeout(() => {
      try {
        process.kill(-child.pid, "SIGKILL");
      } catch {
        // The group is gone, and something that left it holds the pipes.
      }
      result.stderr += `\ntimed out after ${timeout} ms`;
      finish(124);
    }, timeout);
    child.stdout.setEncoding("utf8").on("data", (text) => (result.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (result.stderr += text));
    child.stdin.on("error", () => {}).end(input);
    child.on("error", reject);
    child.on("close", (status, signal) => finish(exitStatus(status, signal)));
  });
}

/** Like `capture`, but returns standard output and throws unless the program succeeds. */
export async function succeed(program, args, options) {
  const { status, stdout, stderr } = await capture(program, args, options);
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} ended with ${status}: ${stderr}${stdout}`);
  return stdout;
}
