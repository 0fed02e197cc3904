# shellcheck shell=bash
# What run.sh does before its first stage, and its `stage` function.
# shellcheck disable=SC2154 # The options are run.sh's variables.

_utils=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
. "$_utils/help.sh"
read_help "${BASH_SOURCE[1]}"

# The parser keeps only an option's last value, but every --set should count.
_sets='' _previous=''
for _argument in ${1+"$@"}; do
  [[ $_previous != --set ]] || _sets+=,$_argument
  _previous=$_argument
done
. "$_utils/parse_options.sh"
if (($#)); then
  echo "$0: '$1' is not an option. Your own data goes after --train; see --help." >&2
  exit 1
fi

caller=$PWD
[[ ${DOPPIO_VENV:-/} == /* ]] || export DOPPIO_VENV=$caller/$DOPPIO_VENV
CDPATH='' cd -- "$(dirname -- "$0")" || exit 1
bash "$_utils/make_venv.sh" run
. ./cmd.sh
. ./path.sh

for _name in train_cmd cuda_cmd mkgraph_cmd decode_cmd; do
  read -r _launcher _ <<<"${!_name:-}"
  if ! command -v "$_launcher" >/dev/null; then
    echo "$0: $_name is '${!_name:-}', but there is no such launcher. Check cmd.sh." >&2
    exit 1
  fi
done

# Replaces each option by its checked value, and adds `plan`.
_assignments=$(
  doppio plan --caller="$caller" --stage="$stage" --stop-stage="$stop_stage" --force="$force" \
    --nj="$nj" --src="$src" --tgt="$tgt" --train="$train" --dev="$dev" --test="$test" \
    --config="$config" --set="${_sets:-$set}" --data="$data" --dir="$dir" \
    --downloads="$downloads" --default-src="${default_src:-en}" \
    --default-tgt="${default_tgt:-de}" --default-config="${default_config:-conf/demo.yaml}" \
    local/corpus.yaml
)
eval "$_assignments"

printf '%s\n' "$src-$tgt with $config${set:+ and $set}; data in $data, experiment in $dir" \
  "train_cmd=$train_cmd, cuda_cmd=$cuda_cmd, mkgraph_cmd=$mkgraph_cmd, decode_cmd=$decode_cmd"

# stage NUMBER NAME COMMAND...: runs the command if the stage is asked for and not up to date.
stage() {
  doppio stage "$@" <<<"$plan"
}
