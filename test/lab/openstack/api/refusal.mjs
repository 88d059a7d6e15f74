import { STATUS_CODES } from "node:http";

export class Refusal extends Error {
  /** `type` is the name of Neutron's exception. */
  constructor(status, message, type = `HTTP${STATUS_CODES[status].replaceAll(" ", "")}`) {
    super(message);
    Object.assign(this, { status, type });
  }

  /** Each service has its own envelope, and a missing token never gets past Keystone's middleware. */
  bodyFor(service) {
    const { status: code, message, type } = this;
    if (code === 401 || service === "identity") return { error: { code, title: STATUS_CODES[code], message } };
    if (service === "network") return { NeutronError: { type, message, detail: "" } };
    if (service === "load-balancer")
      return { faultcode: code < 500 ? "Client" : "Server", faultstring: message, debuginfo: null };
    if (service === "image") return { message, code: `${code} ${STATUS_CODES[code]}`, title: STATUS_CODES[code] };
    const names = {
      400: "badRequest",
      403: "forbidden",
      404: "itemNotFound",
      409: "conflictingRequest",
      413: "overLimit",
    };
    return { [names[code] ?? "computeFault"]: { code, message } };
  }
}

export function refuse(status, message, type) {
  throw new Refusal(status, message, type);
}

export const strayKey = (body, known) => Object.keys(body).find((key) => !known.split(/\s+/).includes(key));
