import { parseArgs } from "node:util";
import { down, exec, up } from "../test/lab/index.mjs";
import { setUp } from "./set-up.mjs";

const usage = `usage: npm run lab -- up [--hosts N]
       npm run lab -- exec -- COMMAND...
       npm run lab -- down`;

async function main([command, ...args]) {
  if (command === "up") {
    const { values } = parseArgs({ args, options: { hosts: { type: "string", default: "3" } } });
    if (!/^\d+$/.test(values.hosts)) throw new Error(`--hosts takes a number, not "${values.hosts}"`);
    const { noLab } = await setUp({ build: "try" });
    if (noLab) throw new Error(noLab);
    console.log(JSON.stringify(await up({ hosts: Number(values.hosts) }), null, 2));
    return 0;
  }
  const words = args[0] === "--" ? args.slice(1) : args;
  if (command === "exec" && words.length > 0) return (await exec(words, { cwd: process.env.INIT_CWD })).status;
  if (command === "down") {
    await down();
    return 0;
  }
  console.error(usage);
  return 2;
}

process.exitCode = await main(process.argv.slice(2)).catch((error) => {
  console.error(`lab: ${error.message}`);
  return 1;
});
