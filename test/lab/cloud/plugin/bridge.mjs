// A Terraform provider as the engine sees it through Pulumi's bridge.
import { createRequire } from "node:module";
import { autoName, changedKeys, complete, planned, stored } from "./fields.mjs";

const require = createRequire(import.meta.url);
const sdk = createRequire(require.resolve("@pulumi/pulumi"));
const grpc = sdk("@grpc/grpc-js");
const { Struct } = sdk("google-protobuf/google/protobuf/struct_pb");
const { Empty } = sdk("google-protobuf/google/protobuf/empty_pb");
const { Any } = sdk("google-protobuf/google/protobuf/any_pb");
const { ResourceProviderService } = sdk("./proto/provider_grpc_pb");
const messages = sdk("./proto/provider_pb");
const { PluginInfo } = sdk("./proto/plugin_pb");
const { Status } = sdk("./proto/status_pb");

let provider;
let api;

const enginePid = process.ppid;
setInterval(() => process.ppid === enginePid || process.exit(), 500).unref();

const plain = (struct) => struct?.toJavaScript() ?? {};
const struct = (object) => Struct.fromJavaScript(JSON.parse(JSON.stringify(object)));

/** Before `configure`, the engine may send a secret in its envelope. */
const opened = (config) =>
  Object.fromEntries(Object.entries(config).map(([key, value]) => [key, value?.value ?? value]));

function resourceOf(request) {
  const type = request.getUrn().split("::")[2].split(":").at(-1);
  if (!provider.resources[type]) throw new Error(`the stand-in ${provider.name} plugin has no ${type}`);
  return provider.resources[type];
}

const checked = (inputs, failures) =>
  new messages.CheckResponse()
    .setInputs(struct(inputs))
    .setFailuresList(
      failures.map(({ property, reason }) => new messages.CheckFailure().setProperty(property).setReason(reason)),
    );

async function stateOf(resource, id, known) {
  const found = await resource.read(api, id, known);
  return found && { ...known, ...found, id };
}

/** Tells the engine that the resource exists although its creation failed. */
function halfMade(error, id, state) {
  const detail = new messages.ErrorResourceInitFailed()
    .setId(id)
    .setProperties(struct(state))
    .setReasonsList([error.message]);
  const packed = new Any();
  packed.pack(detail.serializeBinary(), "pulumirpc.ErrorResourceInitFailed");
  const status = new Status().setCode(grpc.status.UNKNOWN).setMessage(error.message).setDetailsList([packed]);
  error.metadata = new grpc.Metadata();
  error.metadata.add("grpc-status-details-bin", Buffer.from(status.serializeBinary()));
  return error;
}

const methods = {
  getPluginInfo: () => new PluginInfo().setVersion(require(`@pulumi/${provider.name}/package.json`).version),
  cancel: () => new Empty(),

  checkConfig(request) {
    const config = plain(request.getNews());
    return checked(config, provider.checkConfig?.(opened(config)) ?? []);
  },

  // Secrets are declined, so the engine unwraps them and marks the outputs of the same name.
  async configure(request) {
    api = await provider.configure(opened(plain(request.getArgs())));
    return new messages.ConfigureResponse().setSupportspreview(true);
  },

  async invoke(request) {
    const name = request.getTok().split(":").at(-1);
    if (!provider.functions?.[name]) throw new Error(`the stand-in ${provider.name} plugin has no ${name}`);
    return new messages.InvokeResponse().setReturn(
      struct(await provider.functions[name](api, plain(request.getArgs()))),
    );
  },

  check(request) {
    const { fields } = resourceOf(request);
    const olds = plain(request.getOlds());
    const failures = [];
    const inputs = { ...complete(fields, plain(request.getNews()), failures), __defaults: [] };
    if (fields.name?.autoNamed && inputs.name === undefined) {
      inputs.name = olds.__defaults?.includes("name")
        ? olds.name
        : autoName(request.getUrn(), request.getRandomseed_asU8());
      inputs.__defaults.push("name");
    }
    return checked(inputs, failures);
  },

  diff(request) {
    const { fields } = resourceOf(request);
    const news = plain(request.getNews());
    const changed = changedKeys(fields, news, plain(request.getOlds()));
    const replaces = changed.filter((key) => fields[key].replaces);
    const { DIFF_SOME, DIFF_NONE } = messages.DiffResponse.DiffChanges;
    // The bridge deletes first where the program chose the name, because the replacement would clash with it.
    const named = Boolean(fields.name) && !news.__defaults?.includes("name");
    return new messages.DiffResponse()
      .setChanges(changed.length > 0 ? DIFF_SOME : DIFF_NONE)
      .setDiffsList(changed)
      .setReplacesList(replaces)
      .setDeletebeforereplace(replaces.length > 0 && named);
  },

  async create(request) {
    const resource = resourceOf(request);
    const inputs = plain(request.getProperties());
    const response = new messages.CreateResponse();
    if (request.getPreview()) return response.setProperties(struct(planned(resource.fields, inputs)));
    const known = stored(resource.fields, inputs);
    let id;
    try {
      id = String(await resource.create(api, inputs, (early) => (id = String(early))));
      return response.setId(id).setProperties(struct(await stateOf(resource, id, known)));
    } catch (error) {
      throw id ? halfMade(error, id, (await stateOf(resource, id, known).catch(() => undefined)) ?? known) : error;
    }
  },

  async read(request) {
    const state = await stateOf(resourceOf(request), request.getId(), plain(request.getProperties()));
    const response = new messages.ReadResponse();
    return state ? response.setId(state.id).setProperties(struct(state)).setInputs(request.getInputs()) : response;
  },

  async update(request) {
    const resource = resourceOf(request);
    const [id, state, inputs] = [request.getId(), plain(request.getOlds()), plain(request.getNews())];
    const changed = changedKeys(resource.fields, inputs, state);
    const next = request.getPreview() ? planned(resource.fields, inputs) : stored(resource.fields, inputs);
    const known = { ...state, ...Object.fromEntries(changed.map((key) => [key, next[key]])) };
    if (request.getPreview()) return new messages.UpdateResponse().setProperties(struct(known));
    await resource.update?.(api, id, inputs, (key) => changed.includes(key), state);
    const result = await stateOf(resource, id, known);
    if (!result) throw new Error(`${id} no longer exists`);
    return new messages.UpdateResponse().setProperties(struct(result));
  },

  async delete(request) {
    await resourceOf(request)
      .delete(api, request.getId(), plain(request.getProperties()))
      .catch((error) => provider.isNotFound(error) || Promise.reject(error));
    return new Empty();
  },
};

const unary = (handle) => async (call, done) => {
  try {
    done(null, await handle(call.request));
  } catch (error) {
    done({ code: grpc.status.UNKNOWN, details: error.message, metadata: error.metadata });
  }
};

/** Takes `{ name, resources, functions, checkConfig, configure, isNotFound }`. `configure` returns the API client. */
export function serveProvider(description) {
  provider = description;
  const server = new grpc.Server({ "grpc.max_receive_message_length": -1 });
  server.addService(
    ResourceProviderService,
    Object.fromEntries(Object.entries(methods).map(([name, handle]) => [name, unary(handle)])),
  );
  server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
    if (error) throw error;
    console.log(port);
  });
}
