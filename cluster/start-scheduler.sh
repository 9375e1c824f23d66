#!/usr/bin/env bash
# Usage: start-scheduler.sh CERTIFICATES HOST [options of `dask scheduler`]
# HOST is this machine's address on the cluster's network.
set -euo pipefail
usage="usage: start-scheduler.sh CERTIFICATES HOST [options]"
certificates="${1:?$usage}"
host="${2:?$usage}"

DASK_CONFIG="${DASK_CONFIG:-$(cd "$(dirname "$0")" && pwd)/dask.yaml}" \
DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True \
exec dask scheduler --protocol tls --host "$host" --port 8786 \
    --dashboard-address 127.0.0.1:8787 \
    --tls-ca-file "$certificates/ca.pem" \
    --tls-cert "$certificates/scheduler.pem" --tls-key "$certificates/scheduler.key" "${@:3}"
