# shellcheck shell=bash
# Makes a script's --help from the script itself, so that the two cannot drift apart.

# Sets help_message from the opening comment of the script $1 and its `name=default # meaning` lines.
read_help() {
  local line about='' options='' name default
  while IFS= read -r line; do
    case $line in
      '. '*) break ;;
      '#!'* | '# shellcheck'*) ;;
      '#'*) line=${line#'#'} about+=${line# }$'\n' ;;
      *=*'#'*)
        name=${line%%=*} default=${line#*=} default=${default%% *}
        options+=$(printf '\n  --%-12s %s' "${name//_/-}" "${line#*# }${default:+ ($default)}")
        ;;
    esac
  done <"$1"
  help_text=$about$'\noptions (defaults in brackets):'$options
  help_message=${help_text//\\/\\\\}
  help_message=${help_message//%/%%}
}

# For a script that was given the wrong arguments.
usage() {
  printf '%s\n' "$help_text" >&2
  exit 1
}
