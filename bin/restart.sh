#!/bin/sh
# Stops the server if it is running, then starts it.

bin=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd -P) || exit
# shellcheck source-path=SCRIPTDIR
. "$bin/common.sh"

check_arguments "$@"
sh "$bin/stop.sh" || exit
# Sourced, because a new dash would not inherit variables with dots in their names.
# shellcheck source-path=SCRIPTDIR
. "$bin/startup.sh"
