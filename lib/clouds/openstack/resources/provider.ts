import type * as OpenStack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import type { Field, Login } from "../credentials/login";
import type { Facts } from "../spec";
import { openstack } from "./sdk";

/** Every setting is given, if only as empty, since one that is left out is taken from an `OS_*` variable. */
export function createProvider(
  name: string,
  resolved: pulumi.Output<Login>,
  facts: pulumi.Output<Facts>,
  opts: pulumi.CustomResourceOptions,
): OpenStack.Provider {
  const login = pulumi.all([resolved, facts]).apply(([own, { providerLogin, region = own.region }]): Login => {
    const { authUrl, password, applicationCredentialSecret, caCert, insecure } = own;
    const rest = { authUrl, password, applicationCredentialSecret, caCert, insecure, interface: own.interface };
    return { ...(providerLogin ?? own), ...rest, region };
  });
  const secret = (field: Field): pulumi.Output<string> => pulumi.secret(login.apply((all) => all[field] ?? ""));
  const open = (field: Field): pulumi.Output<string> => pulumi.unsecret(secret(field));
  const args = {
    authUrl: open("authUrl"),
    userName: open("username"),
    userId: open("userId"),
    userDomainName: open("userDomainName"),
    userDomainId: open("userDomainId"),
    password: secret("password"),
    tenantName: open("projectName"),
    tenantId: open("projectId"),
    projectDomainName: open("projectDomainName"),
    projectDomainId: open("projectDomainId"),
    applicationCredentialId: open("applicationCredentialId"),
    applicationCredentialName: open("applicationCredentialName"),
    applicationCredentialSecret: secret("applicationCredentialSecret"),
    region: open("region"),
    endpointType: open("interface"),
    // It takes the certificate's text as well as a path.
    cacertFile: open("caCert"),
    insecure: open("insecure").apply((text) => text === "true"),
    cloud: "",
    token: "",
    domainName: "",
    domainId: "",
    defaultDomain: "",
    cert: "",
    key: "",
    swauth: false,
    systemScope: false,
    allowReauth: true,
    // It then logs in for its first change, and so never at preview.
    delayedAuth: true,
    // Major 3 can still be sent to Neutron's LBaaS. The later ones pass over this.
    useOctavia: true,
  };
  // The SDK marks only the password.
  const secrets: pulumi.CustomResourceOptions = { additionalSecretOutputs: ["applicationCredentialSecret"] };
  return new openstack.Provider(name, args, pulumi.mergeOptions(opts, secrets));
}
