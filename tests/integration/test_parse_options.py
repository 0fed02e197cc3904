import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, run

SCRIPT = """set -euo pipefail
name=own my_value=1 flag=false cmd=run.pl help_message='use\\tme'
. "$PARSER"
printf '%s|' "$name" "$my_value" "$flag" "${config:-}" "$@"
"""


def parse(*arguments, **options):
    environment = {"PARSER": str(ROOT / "utils/parse_options.sh")}
    return run("bash", "-c", SCRIPT, "script", *arguments, env=environment, **options)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "own|1|false||"),
        (["--my-value", "2", "--flag", "true", "a", "--name", "b"], "own|2|true||a|--name|b|"),
        (["--my_value", "", "", "a"], "own||false|||a|"),
        (["--", "--config", "nowhere"], "own|1|false||--config|nowhere|"),
        (["--help"], "use\tme\n"),
    ],
)
def test_options_are_shifted_off(arguments, expected):
    assert parse(*arguments) == expected


@settings(max_examples=40)
@given(st.text("a $`\"'\\%*\n;(){}-é") | st.just("$(echo run)  twice"))
def test_a_value_is_never_evaluated(value):
    assert parse("--my-value", value) == f"own|{value}|false||"


def test_a_config_is_sourced_first_unless_it_is_yaml(tmp_path):
    for name in ("a.conf", "a.yaml"):
        (tmp_path / name).write_text("my_value=2\nflag=true\n")
    assert parse("--my-value", "3", "--config", "a.conf", cwd=tmp_path) == "own|3|true|a.conf|"
    assert parse("--config", "a.yaml", cwd=tmp_path) == "own|1|false|a.yaml|"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--other", "1"], "invalid option --other"),
        (["--name[0]", "1"], "invalid option"),
        (["--flag", "yes"], 'expected "true" or "false"'),
        (["--name=a"], "options take the form --name value"),
        (["--name"], "option --name needs a value"),
        (["--cmd", ""], "empty argument to --cmd"),
        (["--config", "nowhere.conf"], "missing config"),
    ],
)
def test_a_bad_option_is_refused(arguments, message):
    assert parse(*arguments, status=1).startswith(f"script: {message}")
