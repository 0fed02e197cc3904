#!/usr/bin/env bash
# WMT English to German: 4.5 million pairs in 1.7 GB of downloads. See docs/wmt.md.
# example: bash run.sh --nj 16 --num-gpus 8 --config conf/big.yaml
set -euo pipefail

default_tgt=de default_config=conf/base.yaml

. "$(dirname "${BASH_SOURCE[0]}")/../../run.sh"
