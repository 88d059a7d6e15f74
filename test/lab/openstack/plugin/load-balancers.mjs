import { fixed, name, output } from "../../cloud/plugin/fields.mjs";
import { computed, local, record, settled } from "./resource.mjs";

const octavia = (title, path, fields, more) =>
  record("load-balancer", `lb_${title}`, path, {
    fields: { name, adminStateUp: { default: true }, ...fields },
    ...more,
  });
const required = { required: true };
const tags = { empty: [] };

export const LoadBalancer = octavia("loadbalancer", "lbaas/loadbalancers", {
  ...{ description: {}, tags, vipSubnetId: settled, vipNetworkId: settled, vipAddress: settled, vipPortId: output },
  loadbalancerProvider: { ...settled, key: "provider" },
});

export const Listener = octavia("listener", "lbaas/listeners", {
  ...{ description: {}, tags, loadbalancerId: fixed, protocol: fixed, protocolPort: fixed, defaultPoolId: computed },
  ...{ allowedCidrs: { ordered: true, empty: [] }, connectionLimit: computed, timeoutTcpInspect: computed },
  ...{ timeoutClientData: computed, timeoutMemberConnect: computed, timeoutMemberData: computed },
});

export const Pool = octavia(
  "pool",
  "lbaas/pools",
  {
    ...{ description: {}, protocol: fixed, lbMethod: { ...required, key: "lb_algorithm" } },
    ...{ listenerId: { replaces: true }, loadbalancerId: { replaces: true } },
  },
  {
    body(_, { listenerId, loadbalancerId }) {
      if (!listenerId === !loadbalancerId)
        throw new Error("exactly one of `listener_id,loadbalancer_id` must be specified");
    },
    state: (_, __, { loadbalancerId }) => ({ loadbalancerId }),
  },
);

export const Member = octavia("member", ({ poolId }) => `lbaas/pools/${poolId}/members`, {
  ...{ poolId: { ...fixed, ...local }, address: fixed, protocolPort: fixed, subnetId: { replaces: true } },
  ...{ weight: computed, monitorPort: { empty: null } },
});

export const Monitor = octavia("monitor", "lbaas/healthmonitors", {
  ...{ poolId: fixed, type: fixed, delay: required, timeout: required, maxRetries: required, maxRetriesDown: computed },
  ...{ urlPath: computed, httpMethod: computed, expectedCodes: computed },
});
