import { record } from "./layout";
import { paced } from "./pace";
import type { Remote } from "./remote";
import { Report, reporting } from "./report";
import { type Script, sh } from "./shell";

const SECONDS_FOR_LISTENER = 3;

export interface Listener {
  readonly address: string;
  readonly port: number;
}

/** "refused" shows a machine at the address. With no bash there is no telling, and no answer at all. */
export type Answer = "open" | "refused" | "silent";

/** What only the typed options need to know of a machine. Each list is in the order in which it was asked. */
export interface Surroundings {
  readonly cores?: number;
  /** The digest of each file that is there and is not ours, or "other" for what is no file. */
  readonly strangers: readonly (string | undefined)[];
  readonly answers: readonly (Answer | undefined)[];
}

const stranger = (path: string, index: number): Script =>
  sh`if grep -qsxF -e ${path} ${record.files}; then :
elif [ -f ${path} ]; then sha256sum <${path} | cut -d' ' -f1 | say file${index}
elif [ -e ${path} ] || [ -L ${path} ]; then echo file${index} other
fi`;

const knock = ({ address, port }: Listener, index: number): Script => sh`if command -v bash >/dev/null; then
if why=$(timeout ${paced(SECONDS_FOR_LISTENER)} bash -c 'exec 3<>"/dev/tcp/$0/$1"' ${address} ${port} 2>&1); then echo answer${index} open
else case $why in *refused*) echo answer${index} refused ;; *) echo answer${index} silent ;; esac
fi &
fi`;

const ANSWERS: readonly Answer[] = ["open", "refused", "silent"];

/** It writes nothing. */
export async function lookAround(
  remote: Remote,
  paths: readonly string[],
  listeners: readonly Listener[],
): Promise<Surroundings> {
  const script = sh`${reporting}
grep -c '^processor' /proc/cpuinfo | say cores
${paths.map(stranger)}
${listeners.map(knock)}
wait`;
  const report = new Report(await remote.run({ name: "look at the machine's files and network", script }));
  return {
    cores: report.number("cores") || undefined,
    strangers: paths.map((_path, index) => report.one(`file${index}`)),
    answers: listeners.map((_listener, index) => ANSWERS.find((answer) => answer === report.one(`answer${index}`))),
  };
}
