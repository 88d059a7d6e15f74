import { type Script, sh } from "./shell";

export const LOCK_FILE = "/run/kubewright.lock";

/** A step goes on when its run is killed or its link drops. The step that repeats it waits here for its end. */
export const lock = (seconds: number): Script => sh`(umask 077 && : >>${LOCK_FILE})
exec 9>>${LOCK_FILE}
flock -w ${Math.ceil(seconds)} 9 || { echo 'Another run is still changing this machine.' >&2; exit 1; }`;

export const unlock: Script = sh`exec 9>&-`;
