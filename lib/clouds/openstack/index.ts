export type { OpenStackCloudArgs, OpenStackCredentialArgs, OpenStackMachinesArgs, OpenStackResource } from "./args";
export { OpenStackCloud } from "./cloud";
