#!/usr/bin/env bash
# Usage: make-certificates.sh FOLDER [DAYS]
# Makes an authority for one cluster, and a key and certificate for each of its three roles.
set -euo pipefail
folder="${1:?usage: make-certificates.sh FOLDER [DAYS]}"
days="${2:-365}"

if [[ -e "$folder/ca.pem" ]]; then
    echo "$folder holds certificates already. Remove them, or name another folder." >&2
    exit 1
fi
umask 077
mkdir -p -- "$folder"
cd -- "$folder"

# Dask trusts whatever the authority has signed, so its key is not kept.
trap 'rm -f ca.key' EXIT
new_key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1.key"; }
certify() {
    openssl req -x509 -new -config /dev/null -days "$days" -key "$1.key" -out "$1.pem" \
        -subj "/CN=dfuzzy $1" -addext subjectKeyIdentifier=hash "${@:2}"
}

new_key ca
certify ca -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
for role in scheduler worker client; do
    new_key "$role"
    certify "$role" -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=critical,CA:FALSE -addext authorityKeyIdentifier=keyid
done
echo "Wrote ca.pem, and a .pem and .key for scheduler, worker and client, to $folder."
