#!/usr/bin/env bash
# Train a model on a data folder's shards, or go on from its last checkpoint.
#
# usage: steps/train_model.sh [options] <data-dir> <exp-dir>
# example: steps/train_model.sh --config conf/tiny.yaml data/news exp/news
set -euo pipefail

cmd=run.pl             # the launcher
config=conf/demo.yaml  # settings

. utils/step.sh
(($# == 2)) || usage
data=$1 dir=$2

launch "$dir/log/train.log" doppio train --config "$config" "$data" "$dir"
