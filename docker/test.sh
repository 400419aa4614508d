#!/usr/bin/env bash
# The Crafter image must play the same episodes as this machine.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

TARGET=crafter docker/evaluate.sh crafter-pretrained "$scratch/container" episodes=10
"${FORGER:-.venv/bin/forger}" evaluate weights=crafter-pretrained run_dir="$scratch/host" episodes=10
diff "$scratch/host/evaluation.json" "$scratch/container/evaluation.json"
[ -O "$scratch/container/report.html" ]
echo "The container and this machine played the same episodes."
