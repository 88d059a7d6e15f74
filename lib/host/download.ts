import { paced } from "./pace";
import { type Script, sh } from "./shell";

/** `fetch URL FILE SECONDS`, with whichever of curl and wget the machine has. A stalled transfer ends early. */
export const fetching: Script = sh`fetch() {
if command -v curl >/dev/null 2>&1; then
curl -q -fsSL --globoff --connect-timeout ${paced(8)} --speed-limit 100 --speed-time ${paced(60)} --max-time "$3" -o "$2" "$1"
elif command -v wget >/dev/null 2>&1; then
timeout "$3" wget -nv --tries=1 --connect-timeout=${paced(8)} --read-timeout=${paced(60)} -O "$2" "$1"
else
echo 'Neither curl nor wget is installed.' >&2
return 127
fi
}`;
