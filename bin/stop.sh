#!/bin/sh
# Stops the server that startup.sh started, and waits until it has saved its cursors and exited.

bin=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd -P) || exit
# shellcheck source-path=SCRIPTDIR
. "$bin/common.sh"

if ! find_server; then
	echo "canal-server is not running${pid:+; process $pid, named in canal.pid, is gone or is another program}"
	rm -f "$pid_file"
	exit
fi

kill "$pid" || fail "cannot stop process $pid; run this as the user that started it"
tenths=0
while is_server "$pid"; do
	[ "$tenths" -lt 600 ] || fail "process $pid is still running after a minute; see logs/canal/canal.log, or end it with kill -9 $pid"
	# POSIX promises only whole seconds.
	if sleep 0.1 2>/dev/null; then
		tenths=$((tenths + 1))
	else
		sleep 1
		tenths=$((tenths + 10))
	fi
done
echo "canal-server has stopped"
