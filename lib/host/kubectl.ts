import { RECORD_DIR } from "./layout";
import { reportFunctions } from "./report";
import { type Script, sh } from "./shell";
import { scaleTimeout } from "./timeout-scale";

// `kubectl` is the command that runs the distribution's own kubectl, without a kubeconfig.

/** The default is in root's home, which an uninstall must not touch. */
const CACHE_DIR = `${RECORD_DIR}/cache`;

export const kubectlScript = (kubectl: readonly string[], kubeconfigFile: string, args: readonly string[]): Script =>
  sh`${kubectl} --kubeconfig ${kubeconfigFile} --cache-dir ${CACHE_DIR} ${args}`;

export const addRequestTimeout = (command: Script, seconds = 10): Script =>
  sh`${command} --request-timeout=${scaleTimeout(seconds)}s`;

/** Makes one request with the given text as the kubeconfig. */
export const tryKubeconfigScript = (kubectl: readonly string[], kubeconfig: string, flags: string[]): Script =>
  sh`file=$(mktemp ${`${RECORD_DIR}/kubeconfig.XXXXXX`})
trap 'rm -f "$file"' EXIT
printf '%s' ${kubeconfig} >"$file"
${addRequestTimeout(sh`${kubectl} --kubeconfig "$file" ${flags}`)} get --raw /api/v1/namespaces/kube-system`;

/** etcd lists its members on its peer port, so kubectl can be the client. That port treats HTTP/2 as gRPC. */
export const listEtcdMembersScript = (kubectl: readonly string[], peerFlags: string[]): Script =>
  sh`DISABLE_HTTP2=1 ${addRequestTimeout(sh`${kubectl} --kubeconfig /dev/null ${peerFlags}`)} get --raw /members`;

/** Sends each eviction. One that is refused gets lines that begin with its key, and hold the API's answer. */
export const reportEvictionsScript = (requests: readonly (readonly [key: string, command: Script])[]): Script =>
  sh`${reportFunctions}
${requests.map(([key, command]) => sh`said=$(${addRequestTimeout(command)} 2>&1) || printf '%s' "\${said:-no answer}" | say ${key}`)}`;

/** Reports a Node as its JSON, or as "none". It reports nothing if the API does not answer. */
export const reportRegistrationScript = (getNode: Script): Script =>
  sh`{ ${getNode} 2>&1 || true; echo; } | sed -n -e '/^{/!s/.*NotFound.*/registration none/p' -e 's/^{/registration {/p'`;
