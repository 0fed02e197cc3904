#!/usr/bin/env bash
# Improve a finished model with no new text: go on training it on its real pairs, and on its own
# translations of their sources. Run it again to resume.
# Jobs go through the launchers of cmd.sh; see docs/self-training.md.
#
# usage: steps/self_train.sh [options] <exp-dir> <new-exp-dir>
# example: steps/self_train.sh --reverse exp/de-en/final exp/en-de exp/en-de_self
# shellcheck disable=SC2034,SC2154 # utils/derived.sh reads the options, and sets the base_ ones.
set -euo pipefail

nj=2      # tasks in each array job
config=   # the preset of the further training (conf/self_train.yaml)
set=      # key=value,key=value to override it
reverse=  # a model for the other direction, to translate the targets too
beam=     # of the models (their own)

. utils/derived.sh
(($# == 2)) || usage
base=$1 dir=$2
describe "$base" "$dir" ""

if [[ -n $base_init && -z $config ]]; then
  echo "$0: $base was fine-tuned, and the rates of conf/self_train.yaml may not suit its model." \
    "Name a preset with --config." >&2
  exit 1
fi

if [[ -n $reverse ]]; then
  echo "== the reverse model's translations"
  translate "$base_tgt" "$base_src" "$reverse" "$base_targets" "$dir/back_translated"
fi

echo "== the model's own translations"
translate "$base_src" "$base_tgt" "$base/final" "$base_sources" "$dir/synthetic"

echo "== the new model"
experiment "$dir" --src "$base_src" --tgt "$base_tgt" --init "$base/final" \
  --train "$dir/synthetic/text" --mix "$base_train${base_mix:+,$base_mix}" \
  --synthetic "${reverse:+$dir/back_translated/text}" \
  --config "${config:-conf/self_train.yaml}" --set "$set"
compare "$base" "$dir"
