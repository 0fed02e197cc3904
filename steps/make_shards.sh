#!/usr/bin/env bash
# Shuffle the pairs and write them to <data-dir>/records as TFRecord shards.
#
# usage: steps/make_shards.sh [options] <data-dir>
# example: steps/make_shards.sh --nj 8 --config conf/base.yaml data/news
set -euo pipefail

cmd=run.pl             # the launcher
nj=2                   # parallel jobs; the shards do not depend on it
config=conf/demo.yaml  # settings

. utils/step.sh
(($# == 1)) || usage
data=$1

launch JOB=1:"$nj" "$data/log/shard.JOB.log" \
  doppio shard --config "$config" --part JOB/"$nj" "$data"
doppio shard --config "$config" --merge "$nj" "$data"
