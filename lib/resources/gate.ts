import { isDeepStrictEqual } from "node:util";
import type * as pulumi from "@pulumi/pulumi";
import { counted } from "../diagnostics/format";
import { isRecord } from "../spec/values";
import type { Provider } from "./lifecycle";
import type { Props } from "./operation";
import { contentOf } from "./packing";

/** Pulumi stores a resource's new inputs even where it has no diff, so the run's id and `secrets.memory` can change unseen. */
function visibleContent(props: Props): Props {
  const { run, ...content } = contentOf(props);
  const { memory, ...secrets } = isRecord(content.secrets) ? content.secrets : {};
  return { ...content, secrets };
}

/** A gate does all of its work in `check`. The rest only keeps what that returned. */
export const gateLifecycle: Provider = {
  diff: (_id, olds, news) =>
    Promise.resolve({ changes: !isDeepStrictEqual(visibleContent(olds), visibleContent(news)) }),
  create: (news) => Promise.resolve({ id: "gate", outs: news }),
  update: (_id, _olds, news) => Promise.resolve({ outs: news }),
  read: (id, props) => Promise.resolve({ id, props }),
  delete: () => Promise.resolve(),
};

export const refused = (errors: number, consequence: string): pulumi.dynamic.CheckResult<Props> => ({
  failures: [{ property: "", reason: `The checks found ${counted(errors, "error")}. ${consequence}` }],
});

/** Exists only in a preview that found errors, and fails it once every gate has had its say. */
export const refusal: Provider = {
  ...gateLifecycle,
  check: (_olds, news) => Promise.resolve(refused(Number(news.errors), "Nothing was changed.")),
};
