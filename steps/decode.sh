#!/usr/bin/env bash
# Translate one set of a data folder into <decode-dir>/hyp.txt.
#
# usage: steps/decode.sh [options] <model-dir> <set-dir> <decode-dir>
# example: steps/decode.sh --nj 4 exp/news/final data/news/dev exp/news/decode_dev
set -euo pipefail

cmd=run.pl  # the launcher
nj=2        # parallel jobs
config=     # settings, for beam, alpha and engine (the model's own, and auto)

. utils/step.sh
(($# == 3)) || usage
dir=$3

launch JOB=1:"$nj" "$dir/log/decode.JOB.log" doppio decode --config "$config" --part JOB/"$nj" "$@"
doppio decode --merge "$nj" "$@"
