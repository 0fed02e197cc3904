#!/usr/bin/env bash
# Tatoeba: 29,000 everyday sentences, Chinese to English, or back with --src en --tgt zh.
# example: bash run.sh --set max_epochs=10
set -euo pipefail

default_src=zh default_tgt=en default_config=conf/tiny.yaml

. "$(dirname "${BASH_SOURCE[0]}")/../../run.sh"
