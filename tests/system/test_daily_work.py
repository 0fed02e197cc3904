"""Fine-tuning, several pairs, back-translation, distillation and self-training."""

import json
import shutil

import pytest
from mixture_support import QUICK, as_set, other_domain, write_three_languages
from support import ROOT, lines_of, run, without_messages, write_corpus, write_pairs

from doppio import Translator

ODD = "a&b (1)'$x"
WITH_GIVEN_SETS = {"max_steps": 3, "max_epochs": 0, "dev_lines": 5}
FEW_STEPS = WITH_GIVEN_SETS | {"held_out": 10}


@pytest.fixture
def recipe(checkout, tmp_path):
    """With the experiment `model`, and its data folder `corpus`."""
    folder = shutil.copytree(checkout, tmp_path / "recipe", symlinks=True)
    return shutil.copytree(ROOT / "tests/formats/v2", folder, dirs_exist_ok=True)


def test_fine_tuning_outlives_its_model_and_is_protected(recipe):
    def run_sh(*options, status=0):
        return run("bash", "run.sh", *options, cwd=recipe, status=status)

    write_pairs(recipe / "new", other_domain(120))
    start = ["--init", "model", "--train", "new", "--mix", "corpus", "--nj", "1"]
    assert "has width=16" in run_sh(*start, "--set", "width=32", status=1)
    assert "would replace model/final" in run_sh(*start, "--dir", "model", status=1)
    output = run_sh(*start, "--set", as_set(FEW_STEPS))
    assert "--mix corpus/train/text" in output
    assert "50% of the batches" in output
    experiment = "exp/new_en-de_finetune_mix"
    assert json.loads((recipe / experiment / "decode_test/scores.json").read_text())["lines"] == 10

    assert "--mix (en-de) -> none" in run_sh("--dir", experiment, "--mix", "", status=1)
    assert "mix_weight auto -> 2" in run_sh("--dir", experiment, "--set", "mix_weight=2", status=1)
    assert "--init typo does not exist" in run_sh("--dir", experiment, "--init", "typo", status=1)
    shutil.rmtree(recipe / "model/final")
    shutil.copytree(ROOT / "tests/formats/v1/model/final", recipe / "model/final")
    assert run_sh("--dir", experiment).count(": up to date") == 8
    assert "Nothing was changed" in run_sh(*start, status=1)
    shutil.rmtree(recipe / "model")
    assert run_sh(*start).count(": up to date") == 8


def test_several_pairs_are_each_decoded_scored_and_compared(recipe):
    write_three_languages(recipe / "toy", 150)
    own = write_three_languages(recipe / "own", 130, seed=3)
    options = [
        "--tgt",
        "de,xx",
        "--train",
        "en-de=toy,en-xx=own",
        "--set",
        as_set(QUICK | FEW_STEPS),
    ]
    output = run("bash", "run.sh", *options, "--nj", "1", cwd=recipe)
    experiment, data = (recipe / top / "toy_en-de_en-xx_demo" for top in ("exp", "data"))
    assert "10 test lines (en-de)" in output
    assert "10 test lines (en-xx)" in output
    assert {*lines_of(data / "corpora/en-xx/train/text.xx")} < {*lines_of(own.with_suffix(".xx"))}
    scores = json.loads((experiment / "decode_test/scores.json").read_text())
    assert list(scores["pairs"]) == ["en-de", "en-xx"]
    assert "en-xx: BLEU" in (experiment / "report.html").read_text()

    doppio = recipe / "utils/doppio"
    sources = (data / "corpora/en-xx/test/text.en").read_text()
    translated = run(doppio, "translate", experiment / "final", "--tgt", "xx", stdin=sources)
    hypotheses = experiment / "decode_test/en-xx/hyp.txt"
    assert without_messages(translated) == lines_of(hypotheses)
    compared = run(doppio, "compare", experiment, hypotheses, "--tgt", "xx", cwd=recipe)
    assert compared.count(f"{scores['pairs']['en-xx']['chrf']:.2f}") >= 2
    late = run("bash", "run.sh", "--dir", experiment, "--test", "own", cwd=recipe, status=1)
    assert "takes no new --test" in late


def test_back_translation_runs_once_and_its_reverse_model_serves_self_training(recipe):
    text = write_corpus(recipe / ODD / "news", 25, seed=8).with_suffix(".de")
    few, new = as_set(WITH_GIVEN_SETS), f"{ODD}/back"
    step = ["steps/back_translate.sh", "--nj", "1", "--set", few, "--reverse-set", few, "model"]
    assert "none.de does not exist" in run(*step, "none.de", new, cwd=recipe, status=1)
    assert not (recipe / new).exists()
    output = run(*step, text, new, cwd=recipe)
    assert "test lines (de-en)" in output
    assert "--synthetic (en-de):" in output
    assert lines_of(recipe / new / "synthetic/text.de") == lines_of(text)
    assert len(lines_of(recipe / new / "synthetic/text.en")) == 25
    assert (recipe / new / "compare/comparison.txt").is_file()
    assert run(*step, text, new, cwd=recipe).count(": up to date") == 17

    step = ["steps/self_train.sh", "--nj", "1", "--set", few]
    output = run(*step, "--reverse", f"{new}/reverse/final", "model", "own", cwd=recipe)
    assert "going on from own/data/init" in output
    real = {side: lines_of(recipe / f"corpus/train/text.{side}") for side in ("en", "de")}
    own = Translator.load(recipe / "model/final").translate(real["en"])
    assert lines_of(recipe / "own/data/train/text.de") == own
    for corpus in ("mix", "synthetic"):
        assert lines_of(recipe / f"own/data/corpora/{corpus}.en-de/train/text.de") == real["de"]
    assert (recipe / "own/compare/comparison.txt").is_file()
    assert "Name a preset with --config" in run(*step, "own", "again", cwd=recipe, status=1)

    wrong = ["steps/back_translate.sh", "--reverse", "model/final", "model", text, "other"]
    assert "translates en-de, and not from de into en" in run(*wrong, cwd=recipe, status=1)


def test_a_student_learns_its_teachers_translations(recipe):
    small = {"width": 16, "feed_forward": 16, "encoder_layers": 1, "bpe_merges": 50}
    run(
        "steps/distill.sh",
        "--nj",
        "1",
        "--set",
        as_set(WITH_GIVEN_SETS | small),
        "model",
        "student",
        cwd=recipe,
    )
    sources = lines_of(recipe / "corpus/train/text.en")
    teachers = Translator.load(recipe / "model/final").translate(sources)
    assert teachers == lines_of(recipe / "student/data/train/text.de")
    for name in ("dev/text.de", "test/text.de"):
        assert lines_of(recipe / "student/data" / name) == lines_of(recipe / "corpus" / name)
    settings = json.loads((recipe / "student/final/model.json").read_text())["settings"]
    assert (settings["decoder_layers"], settings["beam"]) == (1, 1)
    again = run("steps/distill.sh", "--beam", "1", "model", "student", cwd=recipe, status=1)
    assert "translations that would be replaced (beam auto -> 1)" in again
