import { paced } from "./pace";
import { piped, type Script, sh } from "./shell";

const SECONDS = 10;
export const NO_CURL_STATUS = 75;

/** Prints the CA that a server presents. It is not trusted before its hash has been compared with the token's. */
export const authorityScript = (url: string): Script => sh`command -v curl >/dev/null || exit ${NO_CURL_STATUS}
curl -q -fsSk --globoff --noproxy '*' --max-time ${paced(SECONDS)} --max-filesize 1000000 ${`${url}/cacerts`}`;

/** Prints the status with which the server answers a node that has this password. */
export function loginScript(url: string, authority: string, user: string, password: string): Script {
  const header = `header = "Authorization: Basic ${Buffer.from(`${user}:${password}`).toString("base64")}"\n`;
  const curl = sh`curl -q -sS --globoff --noproxy '*' --max-time ${paced(SECONDS)} --cacert /dev/fd/3 -K - -o /dev/null -w '%{http_code}' ${url}`;
  return piped(authority, sh`{ ${piped(header, curl)}; } 3<&0`);
}
