#!/usr/bin/env bash
# WMT English to French: about 40 million pairs in 6.7 GB of downloads. See docs/wmt.md.
# example: bash run.sh --nj 16 --num-gpus 8 --config conf/big.yaml
set -euo pipefail

default_tgt=fr default_config=conf/base.yaml

. "$(dirname "${BASH_SOURCE[0]}")/../../run.sh"
