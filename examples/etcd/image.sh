#!/bin/sh
# Makes the image proofbox-etcd from this machine's etcd, etcdctl and busybox. It pulls nothing.
set -eu
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir "$root/bin"
for name in etcd etcdctl busybox; do
	program=$(command -v "$name")
	cp "$program" "$root/bin/"
	ldd "$program" 2>/dev/null | grep -o '/[^ ]*' | xargs -r cp --parents -t "$root"
done
for name in sh wget grep; do
	ln -s busybox "$root/bin/$name"
done
chmod 755 "$root"
tar -C "$root" -c . | docker import - proofbox-etcd
