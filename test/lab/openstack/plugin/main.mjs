#!/usr/bin/env node
// Stands in for pulumi-resource-openstack, which is terraform-provider-openstack behind Pulumi's bridge.
import { serveProvider } from "../../cloud/plugin/bridge.mjs";
import { Session } from "../gophercloud/session.mjs";
import * as compute from "./compute.mjs";
import { settingsOf } from "./configuration.mjs";
import * as functions from "./functions.mjs";
import * as loadBalancers from "./load-balancers.mjs";
import * as networking from "./networking.mjs";

serveProvider({
  name: "openstack",
  resources: { ...compute, ...networking, ...loadBalancers },
  functions,
  isNotFound: (error) => error.status === 404,

  // By default the first request logs in, so a preview of new resources notices no wrong password.
  async configure(config) {
    const settings = settingsOf(config, process.env);
    const session = new Session(settings);
    if (!settings.isDelayed) await session.logIn();
    return { session, region: settings.region };
  },
});
