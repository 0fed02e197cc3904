# shellcheck shell=bash
# What every step does first. Source it after the step's defaults, from the recipe's folder.

. utils/help.sh
read_help "$0"
. ./path.sh
. utils/parse_options.sh

# Runs a job through $cmd. Its words are literal, so any path is safe.
launch() {
  # $cmd is a launcher with its options: split it, but keep the * in `-l arch=*64*`.
  local launcher
  read -r -a launcher <<<"${cmd:?}"
  "${launcher[@]}" --literal true "$@"
}
