#!/usr/bin/env bash
# Usage: start-worker.sh CERTIFICATES HOST SCHEDULER [options of `dask worker`]
# HOST is this machine's address on the cluster's network, and SCHEDULER is tls://ADDRESS:8786.
set -euo pipefail
usage="usage: start-worker.sh CERTIFICATES HOST SCHEDULER [options]"
certificates="${1:?$usage}"
host="${2:?$usage}"
scheduler="${3:?$usage}"

DASK_CONFIG="${DASK_CONFIG:-$(cd "$(dirname "$0")" && pwd)/dask.yaml}" \
DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True \
exec dask worker "$scheduler" --protocol tls --host "$host" \
    --no-dashboard --dashboard-address 127.0.0.1:0 \
    --tls-ca-file "$certificates/ca.pem" \
    --tls-cert "$certificates/worker.pem" --tls-key "$certificates/worker.key" "${@:4}"
