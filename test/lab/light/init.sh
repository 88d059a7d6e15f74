#!/bin/sh
# Stands in for systemd as process 1 of a light host. It runs the real sshd, and reaps orphans.
set -eu
PATH=/usr/sbin:/usr/bin
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/sshd /run/systemd/system /run/units
ln -s /proc/self/fd /dev/fd
ln -s /proc/self/fd/0 /dev/stdin
/usr/sbin/sshd -E /var/log/sshd.log
echo active running 1 0 >/run/units/ssh
while :; do sleep 86400; done
