#!/bin/sh
# Stands in for systemctl on a light host, which can run one service: the light agent, from a unit that starts k3s's.
# A unit's file in /run/units holds its state, substate, count of starts and main process.
verb= unit= units= properties= quiet= block=yes
while [ $# -gt 0 ]; do
  case $1 in
    --version) echo 'systemd 252 (stand-in)' && exit ;;
    --quiet) quiet=yes ;;
    --no-block) block= ;;
    -p) properties="$properties $2" && shift ;;
    -*) echo "The systemctl stand-in has no option $1." >&2 && exit 1 ;;
    *) if [ "$verb" ]; then unit=${1%.service} units="$units ${1%.service}"; else verb=$1; fi ;;
  esac
  shift
done
file=/run/units/$unit
look() {
  state=inactive sub=dead starts=0 pid=0
  [ ! -f "$file" ] || read -r state sub starts pid <"$file"
}
installed() {
  [ -f "/etc/systemd/system/$unit.service" ] || { echo "Unit $unit.service not found." >&2 && exit 5; }
}
stop() {
  [ "$pid" = 0 ] || kill -s KILL -- "-$pid" 2>/dev/null
  echo inactive dead "$starts" 0 >"$file"
  state=inactive
}
start() {
  [ "$state" != active ] || return 0
  grep -qx 'ExecStart=/usr/local/bin/k3s agent' "/etc/systemd/system/$unit.service" || exit 1
  echo activating start $((starts + 1)) 0 >"$file"
  # The service inherits none of the caller's files, such as a lock. It closes descriptor 5 once it has started.
  launch() { setsid /usr/lib/light-agent "$file" $((starts + 1)) 5>&1 </dev/null >>"$file.log" 2>&1 3>&- 4>&- 9>&- & }
  [ "$block" ] || { launch >/dev/null && return; }
  : "$(launch)"
  look
  [ "$state" = active ]
}

look
case $verb in
  daemon-reload | reset-failed) ;;
  enable | disable) installed ;;
  stop) installed && stop ;;
  start) installed && start ;;
  is-active)
    status=3
    for unit in $units; do
      file=/run/units/$unit && look
      [ "$quiet" ] || echo "$state"
      [ "$state" != active ] || status=0
    done
    exit $status
    ;;
  is-system-running) echo starting ;;
  show)
    for property in $properties; do
      case $property in
        ActiveState) echo "$property=$state" ;;
        SubState) echo "$property=$sub" ;;
        ExecMainStartTimestampMonotonic) echo "$property=$starts" ;;
        MainPID) echo "$property=$pid" ;;
      esac
    done
    ;;
  *) echo "The systemctl stand-in has no command '$verb'." >&2 && exit 1 ;;
esac
