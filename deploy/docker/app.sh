#!/bin/bash
# Gives each destination in the variable canal.destinations a directory, then becomes the server.
# It needs bash, as dash drops variables with dots in their names.
set -eu

base=$(dirname -- "$0")/canal-server
conf=$base/conf
example=$conf/example/instance.properties

fail() {
	printf 'canal-server: %s\n' "$*" >&2
	exit 1
}

# make_destinations NAME...: does nothing the second time, as when a container restarts.
make_destinations() {
	local name keep_example=false
	for name; do
		case $name in
		.* | */* | *\\*) fail "canal.destinations holds '$name'; use plain names, with no slash and no leading dot" ;;
		example) keep_example=true ;;
		esac
	done
	[ $# -gt 0 ] && [ -f "$example" ] || return 0

	if [ $# -eq 1 ] && [ ! -e "$conf/$1" ]; then
		mv -- "$conf/example" "$conf/$1" || unwritable
		return
	fi
	for name; do
		if [ ! -e "$conf/$name/instance.properties" ] && [ ! -e "$conf/$name/instance.toml" ]; then
			{ mkdir -p -- "$conf/$name" && cp -- "$example" "$conf/$name/"; } || unwritable
		fi
	done
	# Auto scan would run it too.
	$keep_example || mv -- "$example" "$example.unused" || unwritable
}

unwritable() {
	fail "cannot set up the destinations in canal.destinations; let user $(id -u) write to what is mounted, or mount each one's own instance.properties and leave that variable out"
}

if [ -n "$(printenv canal.destinations.expr)" ] && [ "$(printenv canal.auto.scan)" != false ]; then
	fail "auto scan would ignore canal.destinations.expr; set canal.auto.scan=false, or list the names in canal.destinations"
fi

names=()
while read -r name; do
	[ -z "$name" ] || names+=("$name")
done < <(printenv canal.destinations | tr , '\n')
make_destinations ${names[@]+"${names[@]}"}

exec "$base/bin/canal-server" --conf "$conf" "$@"
