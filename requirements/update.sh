#!/usr/bin/env bash
# Write the lock files again from pyproject.toml. Needs uv. Arguments go to uv, such as --upgrade.
set -euo pipefail
cd "$(dirname "$0")/.."

lock() {
  uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
    --custom-compile-command "bash requirements/update.sh" pyproject.toml "$@"
}

lock --output-file requirements/run.txt "$@"
for extra in cuda test; do
  lock --extra "$extra" --constraints requirements/run.txt --output-file "requirements/$extra.txt" "$@"
done
