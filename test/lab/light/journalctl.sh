#!/bin/sh
# Stands in for journalctl on a light host: it prints, or follows, what one unit has written.
follow=
while [ $# -gt 0 ]; do
  case $1 in
    -u) unit=$2 && shift ;;
    -f) follow=-f ;;
  esac
  shift
done
exec tail -n 300 $follow "/run/units/$unit.log"
