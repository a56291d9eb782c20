# shellcheck shell=sh
# Shared by the other scripts, which set $bin first.

pid_file=${bin:?}/canal.pid

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# is_server PID: is that this installation's server, and not a process that has since been given its id?
is_server() {
	case $1 in '' | *[!0-9]*) return 1 ;; esac
	if [ -d /proc/self ]; then
		command_line=$(tr '\0' ' ' 2>/dev/null <"/proc/$1/cmdline")
	else
		command_line=$(ps -ww -o args= -p "$1")
	fi
	case $command_line in *"canal-server --pid-file $pid_file "*) return 0 ;; esac
	return 1
}

# find_server sets $pid, and succeeds if the server is running.
find_server() {
	pid=$(cat "$pid_file" 2>/dev/null)
	is_server "$pid"
}

# check_arguments refuses those of Canal's arguments that would mean something else here.
check_arguments() {
	for argument; do
		case $argument in
		local) fail "'local' takes settings from canal-admin, which is not supported; put them in conf/canal.properties and give no argument" ;;
		debug) fail "'debug' opens a Java debugger's port, and this server is not Java; run bin/canal-server --log-level debug" ;;
		esac
		case $(CDPATH='' cd -- "$(dirname -- "$argument")" 2>/dev/null && pwd -P)/${argument##*/} in
		"$(cd "$bin/../conf" && pwd -P)"/canal.properties | "$(cd "$bin/../conf" && pwd -P)"/canal.toml) ;;
		*) fail "'$argument' is not conf/canal.properties or conf/canal.toml; copy it there, or run bin/canal-server --conf DIRECTORY" ;;
		esac
	done
}
