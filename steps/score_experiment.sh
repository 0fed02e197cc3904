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
data=$1 dir=$2 decoded=$2/decode_test

test=$data/test
[[ ! -d $decoded/set ]] || test=$decoded/set  # from steps/decode_corpus.sh
references=(--ref "$test/text.$tgt")
for ((n = 2; ; n++)); do
  [[ -f $test/ref$n.$tgt ]] || break
  references+=(--ref "$test/ref$n.$tgt")
done

launch "$decoded/log/score.log" doppio score "${references[@]}" --tgt "$tgt" \
  --output "$decoded/scores.json" "$decoded/hyp.txt"
launch "$decoded/log/score_report.log" \
  doppio report --src "$src" --tgt "$tgt" --config "$config" "$data" "$dir"
