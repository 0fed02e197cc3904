#!/usr/bin/env bash
# Score <exp-dir>/decode_test/hyp.txt, and write the experiment's RESULTS and report.html.
#
# usage: steps/score_experiment.sh [options] <data-dir> <exp-dir>
# example: steps/score_experiment.sh --config exp/news/settings.yaml data/news exp/news
set -euo pipefail

cmd=run.pl             # the launcher
src=en                 # source language
tgt=de                 # target language
config=conf/demo.yaml  # the settings that the experiment ran with

. utils/step.sh
(($# == 2)) || usage
dir=$2

launch "$dir/decode_test/log/score.log" \
  doppio report --score true --src "$src" --tgt "$tgt" --config "$config" "$@"
