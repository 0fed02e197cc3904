#!/usr/bin/env bash
# Multi30k: 29,000 image captions, English to German, or to French with --tgt fr.
# example: bash run.sh --set max_epochs=8
set -euo pipefail

default_config=conf/tiny.yaml

. "$(dirname "${BASH_SOURCE[0]}")/../../run.sh"
