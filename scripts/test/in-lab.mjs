// Runs the command in its arguments in the lab that KUBEWRIGHT_LAB names. If that is not up, it is made for the command.
import { down, exec, isUp, up } from "../../test/lab/index.mjs";

const borrowed = isUp();
if (!borrowed) await up({ temporary: true });
try {
  process.exitCode = (await exec(process.argv.slice(2), { timeout: 15 * 60_000 })).status;
} finally {
  if (!borrowed) await down();
}
