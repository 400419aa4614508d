#!/usr/bin/env bash
# Install from a wheel and from git, outside the checkout, and run the smoke recipe with each. Tests what is committed.
# Usage: tests/install.sh [PYTHON]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

for source in wheel git; do
  "${1:-python3}" -m venv "$source"
  package=git+file://$root
  if [ "$source" = wheel ]; then
    wheel/bin/pip wheel --quiet --no-deps --wheel-dir dist "$package"
    package=$(echo dist/*.whl)
  fi
  "$source/bin/pip" install --quiet --no-compile --constraint "$root/constraints.txt" "$package"
  "$source/bin/forger" run recipe=smoke run_dir="runs/$source"
  "$source/bin/forger" check chain=forger++
  "$source/bin/forger" evaluate weights=crafter-pretrained episodes=1
  echo "Installed from $source on $("$source/bin/python" --version)."
  rm -rf "$source"
done
