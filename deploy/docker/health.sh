#!/bin/bash
# Succeeds if the server answers, whatever its ports. A halt does not count, since a restart would not cure it.
base=$(dirname -- "$0")/canal-server
exec "$base/bin/canal-server" status --conf "$base/conf" >/dev/null
