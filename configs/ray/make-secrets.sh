#!/bin/sh
# Makes a token and TLS files for a Ray cluster. Copy the folder to each machine, for the user who runs Ray.
# Usage: make-secrets.sh FOLDER IP_ADDRESS...
set -eu
[ $# -ge 2 ] || { echo "usage: $0 FOLDER IP_ADDRESS..." >&2; exit 2; }
umask 077
mkdir -p "$1"
cd "$1"
shift
[ ! -e token ] || { echo "$PWD already holds a token: choose an empty folder" >&2; exit 1; }

names=DNS:localhost,IP:127.0.0.1
for address; do names=$names,IP:$address; done
certificate() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 "$@"; }

certificate -subj /CN=faceocc-ray-ca -keyout ca-key.pem -out ca.pem
certificate -subj /CN=faceocc-ray -keyout node-key.pem -out node.pem -CA ca.pem -CAkey ca-key.pem \
    -addext "subjectAltName=$names" -addext basicConstraints=CA:FALSE
rm ca-key.pem
openssl rand -hex 32 > token
