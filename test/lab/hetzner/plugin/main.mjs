#!/usr/bin/env node
// Stands in for pulumi-resource-hcloud, which is terraform-provider-hcloud behind Pulumi's bridge.
import { serveProvider } from "../../cloud/plugin/bridge.mjs";
import { unknown } from "../../cloud/plugin/fields.mjs";
import { Firewall, SshKey } from "./access.mjs";
import { Client } from "./client.mjs";
import * as loadBalancers from "./load-balancers.mjs";
import { Network, NetworkRoute, NetworkSubnet } from "./networks.mjs";
import * as servers from "./servers.mjs";

const badToken = "entered token is invalid (must be exactly 64 characters long)";

serveProvider({
  name: "hcloud",
  resources: { Firewall, SshKey, Network, NetworkRoute, NetworkSubnet, ...servers, ...loadBalancers },
  isNotFound: (error) => error.code === "not_found",

  checkConfig({ token = process.env.HCLOUD_TOKEN }) {
    return token && token !== unknown && token.length !== 64 ? [{ property: "token", reason: badToken }] : [];
  },

  configure({ token = process.env.HCLOUD_TOKEN, endpoint = process.env.HCLOUD_ENDPOINT }) {
    if (!token) throw new Error("Missing Hetzner Cloud API token: set the provider's token or HCLOUD_TOKEN");
    if (token.length !== 64) throw new Error(badToken);
    if (!/^http:\/\/(localhost|127(\.\d+){3}|192\.168\.178\.1)(:\d+)?(\/|$)/.test(endpoint)) {
      throw new Error(
        `the stand-in hcloud plugin dials only a stand-in API, and its endpoint is ${endpoint ?? "not set"}`,
      );
    }
    return new Client(token, endpoint);
  },
});
