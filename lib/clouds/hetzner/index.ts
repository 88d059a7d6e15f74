export type { HetznerCloudArgs, HetznerMachinesArgs, HetznerResource } from "./args";
export { HetznerCloud } from "./cloud";
