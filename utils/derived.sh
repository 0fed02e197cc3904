# shellcheck shell=bash
# For the steps that build a new experiment on an old one. Their jobs go through cmd.sh.
# shellcheck disable=SC2154 # The options are the step's variables.

. utils/step.sh
. ./cmd.sh

# describe OLD-DIR NEW-DIR TEXT: checks them, and sets base_src, base_train and so on.
describe() {
  local assignments
  assignments=$(doppio derive --text="$3" -- "$1" "$2")
  eval "$assignments"
  [[ -z $base_user_dir ]] || export DOPPIO_USER_DIR=$base_user_dir
}

# translate SRC TGT MODEL TEXT OUT-DIR: as a stage, so that it is skipped once it is up to date.
translate() {
  doppio stage-text --src="$1" --tgt="$2" --search beam="${beam:-auto}" --search sample="${sample:-false}" \
    --search encoding="${encoding:-auto}" "$3" "$4" "$5" \
    steps/decode_text.sh --cmd "${decode_cmd:-run.pl}" --nj "$nj" --src "$1" --tgt "$2" \
    --encoding "${encoding:-}" --beam "$beam" --sample "${sample:-false}" "$3" "$4" "$5"
}

# experiment DIR OPTION...: runs the recipe, with the old dev and test sets.
experiment() {
  bash run.sh --nj "$nj" --dev "$base_dev" --test "$base_test" --dir "$1" --data "$1/data" \
    ${base_accept:+--accept "$base_accept"} ${base_user_dir:+--user-dir "$base_user_dir"} \
    "${@:2}"
}

# compare OLD-DIR NEW-DIR: if the old one has translated a test set that it was not trained on.
compare() {
  [[ ! -f $1/decode_test/hyp.txt ]] || grep -Eqs '^  "lines": 0,' "$1/decode_test/scores.json" ||
    steps/compare.sh --cmd "${train_cmd:-run.pl}" --lines 0 "$1" "$2" "$2/compare"
}
