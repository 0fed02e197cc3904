# shellcheck shell=bash
# Kaldi's option parser. Source it after setting a script's defaults: `--a-b VALUE` then sets
# the variable a_b and is shifted off the arguments, up to the first other argument or `--`.
# Values are never evaluated. Each `--config FILE` is sourced first, unless it is YAML.
#
# example: nj=4; . utils/parse_options.sh; echo "$nj jobs on $1"

_po_fail() {
  printf '%s: %s\n' "$0" "$1"
  exit 1
}

_po_previous=
for _po_argument in ${1+"$@"}; do
  if [[ $_po_previous == --config ]]; then
    config=$_po_argument
    case $config in
      '' | *.yaml | *.yml) ;;
      *)
        [[ -f $config && -r $config ]] || _po_fail "missing config '$config'"
        # Without a slash, bash would look for it on PATH first.
        [[ $config == */* ]] || _po_argument=./$config
        # shellcheck source=/dev/null
        . "$_po_argument"
        ;;
    esac
  elif [[ $_po_argument == -- ]]; then
    break
  fi
  _po_previous=$_po_argument
done

while (($#)); do
  case $1 in
    --help | -h)
      # shellcheck disable=SC2059 # Kaldi scripts write help_message as a printf format.
      printf -- "${help_message:-No help found.}\n" >&2
      exit 0
      ;;
    --)
      shift
      break
      ;;
    --*=*) _po_fail "options take the form --name value, but got '$1'" ;;
    --*)
      _po_name=${1#--}
      _po_name=${_po_name//-/_}
      if ! [[ $_po_name =~ ^[A-Za-z][A-Za-z0-9_]*$ ]] || [[ -z ${!_po_name+defined} ]]; then
        _po_fail "invalid option $1; see --help" >&2
      fi
      (($# > 1)) || _po_fail "option $1 needs a value" >&2
      if [[ ${!_po_name} =~ ^(true|false)$ && ! $2 =~ ^(true|false)$ ]]; then
        _po_fail "expected \"true\" or \"false\": $1 $2" >&2
      fi
      eval "$_po_name=\$2" # the name was checked above, and the value is not expanded again
      shift 2
      ;;
    *) break ;;
  esac
done

if [[ -n ${cmd+defined} && -z $cmd ]]; then
  _po_fail "empty argument to --cmd option" >&2
fi
unset _po_previous _po_argument _po_name
unset -f _po_fail
