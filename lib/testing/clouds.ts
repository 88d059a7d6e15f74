import type { Addresses } from "./addresses";

/** The outputs that the library reads from the clouds' resources, by type. */
export const cloudOutputs: Readonly<Record<string, (next: Addresses) => Record<string, unknown>>> = {
  "hcloud:index/server:Server": (next) => ({ ipv4Address: next.public(), networks: [{ ip: next.private() }] }),
  "hcloud:index/loadBalancer:LoadBalancer": (next) => ({ ipv4: next.public() }),
  "hcloud:index/loadBalancerNetwork:LoadBalancerNetwork": (next) => ({ ip: next.private() }),
  "openstack:networking/port:Port": (next) => ({ allFixedIps: [next.private()] }),
  "openstack:networking/floatingIp:FloatingIp": (next) => ({ address: next.public() }),
  "openstack:loadbalancer/loadBalancer:LoadBalancer": (next) => ({
    vipAddress: next.private(),
    vipPortId: String(next.number()),
  }),
};
