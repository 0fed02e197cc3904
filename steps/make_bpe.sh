#!/usr/bin/env bash
# Learn a joint BPE and vocabulary into <data-dir>/lang, and apply it to the train and dev sets.
#
# usage: steps/make_bpe.sh [options] <data-dir>
# example: steps/make_bpe.sh --config conf/tiny.yaml data/news
set -euo pipefail

cmd=run.pl             # the launcher
nj=2                   # parallel jobs
src=en                 # source language
tgt=de                 # target language
config=conf/demo.yaml  # settings

. utils/step.sh
(($# == 1)) || usage
data=$1

launch "$data/log/bpe_learn.log" \
  doppio learn-bpe --src "$src" --tgt "$tgt" --config "$config" "$data"
launch JOB=1:"$nj" "$data/log/bpe_apply.JOB.log" doppio apply-bpe --part JOB/"$nj" "$data"
doppio apply-bpe --merge "$nj" "$data"
