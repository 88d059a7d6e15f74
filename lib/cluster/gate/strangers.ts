import { checkStranger, type Claimed, inManifestsFolder, titleOf } from "../../checks/strangers";
import { type Diagnostic, warning } from "../../diagnostics/diagnostic";
import { listed } from "../../diagnostics/format";
import { distributions } from "../../distributions";
import { record } from "../../host/layout";
import { Report, reporting } from "../../host/report";
import { type Script, sh } from "../../host/shell";
import { readDocuments } from "../../spec/documents";
import { type Manifest, manifest } from "../../spec/kubernetes";
import type { Node } from "../../spec/node";
import { parseJson } from "../../spec/parse";
import { askCommand } from "../kubectl";
import { identityOf } from "../manifests";
import { noAnswer, reach, type Run } from "../run";
import { layoutOf } from "../staging";
import type { Examined } from "./examine";
import { type GateRequest, mayDial } from "./request";
import type { Settled } from "./settle";

/** The plural of each kind that an option makes ends in a plain s. */
function apiPathOf({ apiVersion, kind, metadata: { namespace, name } }: Manifest): string {
  const scope = namespace === undefined ? "" : `/namespaces/${namespace}`;
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}${scope}/${kind.toLowerCase()}s/${name}`;
}

const folderOf = (server: Node): string => `${layoutOf(server).dataDir}/server/manifests`;
const MANIFEST = /\.(ya?ml|json)$/;

/** Prints the files that may have one of the objects. Ours are judged by what the program now says. */
const filesScript = (folder: string, objects: readonly Manifest[]): Script => sh`mentions() {
grep -qsw -e "$2" "$1" && grep -qsF -e "$3" "$1"
}
find ${folder} -type f -size -1024k 2>/dev/null | while IFS= read -r path; do
if [ -e "$path.skip" ] || grep -qsxF -e "$path" ${record.files}; then continue; fi
found=
${objects.map(({ kind, metadata }) => sh`if mentions "$path" ${kind} ${metadata.name}; then found=yes; fi`)}
if [ -n "$found" ]; then printf 'manifest %s %s\n' "$(base64 <"$path" | tr -d '\n')" "$path"; fi
done`;

async function look(run: Run, server: Node, objects: readonly Manifest[], live: boolean): Promise<Report> {
  const ask = (object: Manifest, index: number): Script =>
    sh`${askCommand(server, apiPathOf(object))} 2>&1 | tr -d '\n' | say object${index}`;
  const script = sh`${[reporting, filesScript(folderOf(server), objects), ...(live ? objects.map(ask) : [])]}`;
  const step = { name: "look for the options' objects", script, confidential: true };
  const output = await reach(run, server)
    .then((remote) => remote.run(step))
    .catch(noAnswer);
  return new Report(output ?? "");
}

function identitiesIn(text: string): string[] {
  const read = readDocuments(text);
  const documents = "documents" in read ? read.documents : [];
  return documents.flatMap(({ value }) => manifest.safeParse(value).data ?? []).map(identityOf);
}

function checkFolder(claims: readonly Claimed[], server: Node, one?: Examined, report?: Report): Diagnostic[] {
  const onDisk = (report?.all("manifest") ?? []).map((line) => ({
    path: line.slice(line.indexOf(" ") + 1),
    content: Buffer.from(line.slice(0, line.indexOf(" ")), "base64").toString(),
  }));
  const files = [...(one?.entry.wanted.outfit?.userFiles ?? []), ...onDisk].filter(
    ({ path }) => path.startsWith(`${folderOf(server)}/`) && MANIFEST.test(path),
  );
  return files.flatMap(({ path, content }) => {
    const identities = identitiesIn(content);
    const clash = claims.find(({ object }) => identities.includes(identityOf(object)));
    return clash ? [inManifestsFolder(clash, path, server.host)] : [];
  });
}

/** One finding for each option. `reports` are those of the servers that hold data. */
function checkLive(claims: readonly Claimed[], reports: readonly Report[], seeds: readonly Manifest[]): Diagnostic[] {
  const byOption = new Map<string, Diagnostic>();
  const unanswered = claims.filter((claim, index) => {
    const answers = reports.map((report) => report.one(`object${index}`) ?? "");
    const [found] = answers.flatMap((answer) => manifest.safeParse(parseJson(answer)).data ?? []);
    const seeded = seeds.find((seed) => identityOf(seed) === identityOf(claim.object));
    for (const finding of found ? checkStranger(claim, found, seeded) : []) byOption.set(claim.option, finding);
    return !found && !answers.some((answer) => answer.includes("NotFound"));
  });
  if (byOption.size > 0 || unanswered.length === 0) return [...byOption.values()];
  const observed = `No server's API says whether it has a ${listed(unanswered.map(({ object }) => titleOf(object)))} already.`;
  return [warning("cluster/object-exists", observed, "If you have made one, this update overwrites it.")];
}

/** Whether the objects that the options stand for would overwrite somebody else's. The machines are asked once for each. */
export async function checkObjects(
  run: Run,
  request: GateRequest,
  settled: Settled,
  claims: readonly Claimed[],
  examined: readonly Examined[],
  servers: readonly Node[],
): Promise<Diagnostic[]> {
  if (claims.length === 0) return [];
  const { before } = request;
  const known = new Set(before?.objects?.map(identityOf));
  const fresh = claims.filter(({ object }) => !known.has(identityOf(object)));
  const objects = [...fresh, ...claims.filter((claim) => !fresh.includes(claim))].map(({ object }) => object);
  const seen = await Promise.all(
    servers.map(async (server) => {
      const one = examined.find(({ entry }) => entry.id === server.id);
      const live = one?.facts ? one.facts.installed.datastore : true;
      const asked = mayDial(request, settled) && (fresh.length > 0 || (one?.facts && !one.entry.before));
      const report = asked ? await look(run, server, objects, live && fresh.length > 0) : undefined;
      return { live: live ? report : undefined, found: checkFolder(claims, server, one, report) };
    }),
  );
  const inFolders = seen.flatMap(({ found }) => found);
  const reports = seen.flatMap(({ live }) => live ?? []);
  if (inFolders.length > 0 || reports.length === 0) return inFolders;
  const founders = before?.nodes ?? [];
  return checkLive(
    fresh,
    reports,
    founders[0] ? distributions[founders[0].distribution].foundingObjects(founders) : [],
  );
}
