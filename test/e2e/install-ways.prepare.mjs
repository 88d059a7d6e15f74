import { install } from "./installed/prepare.mjs";
import { ways } from "./installed/ways.mjs";

await install(ways, process.env.KUBEWRIGHT_PREPARED);
