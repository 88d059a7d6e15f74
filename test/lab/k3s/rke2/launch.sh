# Sourced by bin/rke2 of the tarball that the mirror serves, which sets $version.
case ${1:-} in
  -v | --version)
    printf '%s version %s (%040d)\ngo version go1.24.11 X:boringcrypto\n' "${0##*/}" "$version" 0
    exit
    ;;
  server | agent | etcd-snapshot | certificate | secrets-encrypt | token)
    exec /opt/lab/tools/bin/node --snapshot-blob=/opt/lab/snapshots/bare.blob /opt/lab/k3s/main.mjs "$version" "$@"
    ;;
  *)
    echo "No help topic for '${1:-}'" >&2
    exit 3
    ;;
esac
