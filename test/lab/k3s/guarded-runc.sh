#!/bin/sh
# A container mounts a /proc and a /sys of its own. The lab runs none that could write to the kernel through them.
for arg; do
  if [ "${previous:-}" = --bundle ]; then
    if ! grep -q '"readonlyPaths":\[[^]]*"/proc/sys"' "$arg/config.json" || grep -q '"sysctl":{"' "$arg/config.json"; then
      echo "the lab runs no privileged container, and sets no sysctl" >&2
      exit 1
    fi
  fi
  previous=$arg
done
exec /opt/runtime/runc "$@"
