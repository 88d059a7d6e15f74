// As much of S3 as snapshots need: path-style requests with signature version 4.
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import { buffer } from "node:stream/consumers";

const hash = (content) => createHash("sha256").update(content).digest("hex");
const hmac = (key, text) => createHmac("sha256", key).update(text).digest();
const escape = (text) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
const element = (xml, name) => xml.match(new RegExp(`<${name}>([^<]*)</${name}>`))?.[1];

export class Bucket {
  /** `settings`: endpoint, bucket, region, accessKey, secretKey, sessionToken, insecure, skipVerify and ca. */
  constructor(settings) {
    this.settings = settings;
  }

  #headers(method, path, query, body, metadata) {
    const { endpoint, region, accessKey, secretKey, sessionToken } = this.settings;
    const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
    const headers = { host: endpoint, "x-amz-content-sha256": hash(body), "x-amz-date": time };
    for (const [name, value] of Object.entries(metadata)) headers[`x-amz-meta-${name}`] = value;
    if (sessionToken) headers["x-amz-security-token"] = sessionToken;
    if (!accessKey || !secretKey) return headers;
    const names = Object.keys(headers).join(";");
    const lines = Object.entries(headers).map(([name, value]) => `${name}:${value}`);
    const canonical = [method, path, query, ...lines, "", names, hash(body)].join("\n");
    const scope = [time.slice(0, 8), region, "s3", "aws4_request"];
    const toSign = ["AWS4-HMAC-SHA256", time, scope.join("/"), hash(canonical)].join("\n");
    const signature = [...scope, toSign].reduce((key, text) => hmac(key, text), `AWS4${secretKey}`).toString("hex");
    const credential = `${accessKey}/${scope.join("/")}`;
    return {
      ...headers,
      authorization: `AWS4-HMAC-SHA256 Credential=${credential}, SignedHeaders=${names}, Signature=${signature}`,
    };
  }

  async #send(method, key = "", { query = "", body = "", metadata = {} } = {}) {
    const { endpoint, bucket, insecure, skipVerify, ca } = this.settings;
    const path = `/${bucket}/${key.split("/").map(escape).join("/")}`;
    const url = `${insecure ? "http" : "https"}://${endpoint}${path}${query && `?${query}`}`;
    const outgoing = (insecure ? http : https).request(url, {
      method,
      headers: { ...this.#headers(method, path, query, body, metadata), "content-length": body.length },
      ca,
      rejectUnauthorized: !skipVerify,
      agent: false,
      signal: AbortSignal.timeout(30_000),
    });
    const [response] = await once(outgoing.on("error", () => {}).end(body), "response");
    const content = await buffer(response);
    const status = response.statusCode;
    if (status < 300) return content;
    const plain = status === 403 ? "Access Denied." : `${status} ${http.STATUS_CODES[status]}`;
    throw Object.assign(new Error(element(String(content), "Message") ?? plain), { status });
  }

  create = () => this.#send("PUT");
  get = (key) => this.#send("GET", key);
  put = (key, body, metadata) => this.#send("PUT", key, { body, metadata });
  delete = (key) => this.#send("DELETE", key);

  /** Without a key, whether the bucket exists. */
  has = (key) =>
    this.#send("HEAD", key).then(
      () => true,
      (error) => (error.status === 404 ? false : Promise.reject(error)),
    );

  /** The first thousand objects. */
  async list(prefix = "") {
    const query = `encoding-type=url&list-type=2&prefix=${escape(prefix)}`;
    const entries = String(await this.#send("GET", "", { query })).match(/<Contents>.*?<\/Contents>/gs) ?? [];
    return entries.map((xml) => ({
      key: decodeURIComponent(element(xml, "Key").replaceAll("+", " ")),
      size: Number(element(xml, "Size")),
      modified: Date.parse(element(xml, "LastModified")),
    }));
  }
}
