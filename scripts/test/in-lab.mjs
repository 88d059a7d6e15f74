// Runs the command in its arguments in a lab that is made for it, under the name in KUBEWRIGHT_LAB.
import { down, exec, up } from "../../test/lab/index.mjs";

await up({ temporary: true });
try {
  process.exitCode = (await exec(process.argv.slice(2), { timeout: 15 * 60_000 })).status;
} finally {
  await down();
}
