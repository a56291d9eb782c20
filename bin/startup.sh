#!/bin/sh
# Starts the server in the background. Returns once it is serving, or fails with the reason.

bin=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd -P) || exit
# shellcheck source-path=SCRIPTDIR
. "$bin/common.sh"

check_arguments "$@"
[ -x "$bin/canal-server" ] || fail "$bin/canal-server is missing or not executable; in a source tree, run make build"
find_server && fail "canal-server is already running as process $pid; use stop.sh or restart.sh"

base=$(dirname -- "$bin")
output=$base/logs/canal/canal_stdout.log
{ mkdir -p "$base/logs/canal" && touch "$output"; } || fail "cannot write the logs; let this user write to $base/logs"
old_output=$(wc -c <"$output")

set -- --pid-file "$pid_file" --conf "$base/conf" --log-dir "$base/logs" --ready-fd 3
# dash does not pass on variables with dots in their names, such as canal.port, but Linux still has them.
[ -r "/proc/$$/environ" ] && set -- "$@" --environ "/proc/$$/environ"

# Reading ends when the server closes descriptor 3: once it is serving, or by exiting.
answer=$(cd "$bin" && { exec "$bin/canal-server" "$@" 3>&1 >>"$output" 2>&1 </dev/null & })
if [ "$answer" != ready ]; then
	tail -c "+$((old_output + 1))" "$output" >&2
	fail "canal-server did not start"
fi
printf 'canal-server is running as process %s; its logs are in %s\n' "$(cat "$pid_file")" "$base/logs"
