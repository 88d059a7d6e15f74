export { connectLab } from "./client.mjs";
export { exec } from "./exec.mjs";
export { down, isUp, up } from "./lifecycle.mjs";
