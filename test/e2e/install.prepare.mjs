import { install } from "./installed/prepare.mjs";
import { ways } from "./installed/ways.mjs";

await install(ways.slice(0, 1), process.env.KUBEWRIGHT_PREPARED);
