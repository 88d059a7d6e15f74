# The parent of a static pod's process. The first six arguments are only there to be seen, as on containerd's shim.
shift 6
"$@"
if [ -n "${TOMBSTONE:-}" ] && grep -q 'permanently removed from the cluster' "$LOG"; then : >"$TOMBSTONE"; fi
