#!/bin/sh
# Usage: dist.sh DIRECTORY VERSION OS/ARCH...
# Builds a tarball for each platform. Like Canal's, it has no top directory.
set -eu
umask 022

mkdir -p "$1"
out=$(CDPATH='' cd -- "$1" && pwd)
version=$2
shift 2
cd "$(dirname -- "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# Only what is named goes in: a source tree that has served holds cursors, logs and a pid file.
mkdir "$stage/bin" "$stage/logs"
for script in bin/*; do
	case $script in
	bin/canal-server | bin/*.pid) ;;
	*) cp "$script" "$stage/bin/" ;;
	esac
done
for file in $(go list -f '{{join .EmbedFiles " "}}' ./deploy/starter); do
	mkdir -p "$stage/conf/$(dirname "$file")"
	cp "deploy/starter/$file" "$stage/conf/$file"
done
cp -R LICENSE README*.md CHANGELOG.md docs "$stage/"
mkdir "$stage/deploy"
cp -R deploy/monitoring deploy/systemd "$stage/deploy/"

# The licences of the linked modules ask to travel with the binary.
library_licences() {
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/canal-server | sort -u |
		while read -r module dir; do
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort |
				while read -r file; do
					printf '\n==== %s: %s\n\n' "$module" "${file##*/}"
					cat "$file"
				done
		done
}

case $(tar --version) in
*GNU*) owned_by_root='--owner=0 --group=0' ;;
*) owned_by_root='--uid=0 --gid=0' ;;
esac

for platform; do
	export CGO_ENABLED=0 GOOS="${platform%/*}" GOARCH="${platform#*/}"
	go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/bin/canal-server" ./cmd/canal-server
	library_licences >"$stage/LICENSE-LIBRARIES"
	tarball=$out/canal-server-$version-$GOOS-$GOARCH.tar.gz
	# shellcheck disable=SC2086 # two options
	(cd "$stage" && tar $owned_by_root --numeric-owner -czf "$tarball" -- *)
	echo "$tarball"
done

cd "$out"
if command -v sha256sum >/dev/null; then set -- sha256sum; else set -- shasum -a 256; fi
"$@" canal-server-"$version"-*.tar.gz >SHA256SUMS
