"""What run.sh refuses before its first stage: void settings, and folders with users' files."""

import json
from pathlib import Path

import pytest
from planning import copy_recipe, refusal
from support import EN_DE, ROOT, small_settings, write_corpus

from doppio.config.settings import read_preset
from doppio.corpus.sources import find_sources
from doppio.errors import DoppioError
from doppio.experiment.layout import DataFolder
from doppio.formats.reading import ReadContext
from doppio.jobs.hashes import Hashes
from doppio.jobs.stage import Stage
from doppio.jobs.stamps import Stamp
from doppio.prepare.importing import import_corpus
from doppio.recipe.foreign_files import keep_edited_outputs, refuse_added_files


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Plan a run as run.sh does, and return its error, or "" if it would go on."""
    write_corpus(tmp_path / "a", 20)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, recipe=""):
        own = ["--train", "a"]
        if recipe:
            own = ["--default-config", min((ROOT / "egs" / recipe).glob("conf/*.yaml"))]
        if not Path("run.sh").exists():
            copy_recipe(tmp_path, recipe)
        return refusal(*own, "--data", "d", "--dir", "e", *arguments, save=True)

    return run


@pytest.mark.parametrize(
    ("recipe", "choice", "hint"),
    [
        ("", "adam_rate=0.00001", "muon_rate"),
        ("", "optimizer=adam,muon_rate=0.01", "adam_rate"),
        ("", "vocabulary_size=500", "bpe_merges"),
        ("", "vocabulary=word,bpe_merges=500", "vocabulary_size"),
        ("", "vocabulary=char,vocabulary_size=500", "has no size"),
        ("", "parameter_key_width=64", "feed_forward_kind"),
        ("", "feed_forward_kind=none,feed_forward=64", "no such layer"),
        ("", "feed_forward_kind=none,activation=gelu", "no such layer"),
        ("", "relative_buckets=16", "positions=relative"),
        ("", "positions=relative,sinusoid_offset=2", "positions=sinusoids"),
        ("mnist", "model=transformer,output_bias=true", "no symbols"),
        ("mnist", "embedding_decay=0.1", "no symbols"),
        ("", "model=slice_net,heads=2", "attention=multi_head"),
        ("", "dropout=0,r_drop=2", "dropout above 0"),
        ("", "max_epochs=0,max_steps=9,min_steps=50", "max_steps"),
        ("", "max_steps=300,patience=3", "checkpoint_steps"),
        ("", "beam=1,alpha=0.6", "raise beam"),
        ("", "mix_weight=2", "--mix"),
        ("", "pair_temperature=2", "one language pair"),
        ("", "worker_timeout_seconds=5", "--num-workers"),
        ("", "model=byte_net,ct2_export=int8", "byte_net"),
        ("mnist", "beam=8", "sequences"),
        ("mnist", "time_mask=0.1", "speech"),
        ("mnist", "input_dropout=0.1", "has dropout"),
        ("csv", "image_shift=2", "images"),
        ("csv", "label_type=number,label_smoothing=0.1", "classes"),
        ("shakespeare", "encoder_layers=2", "decoder_layers"),
        ("shakespeare", "held_out=7", "held_out_share"),
        ("algorithmic", "held_out_share=0.2", "generated"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(plan, recipe, choice, hint):
    error = plan("--set", choice, recipe=recipe)
    key = choice.rpartition(",")[2].partition("=")[0]
    assert f"--set: {key}=" in error
    assert hint in error.partition("would have no effect")[2]
    assert not Path("e").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "--set optimizer=adam,adam_rate=0.001",
        "--set vocabulary=word,vocabulary_size=500",
        "--set dropout=0,dropout_warmup_epochs=0,min_steps=0",
        "--set mix_weight=2 --mix a",
        "--set held_out=7 --dev a",
        "--set optimizer=adam,adam_rate=0.0007,informed_start=false --config conf/base.yaml",
        *(f"--config conf/{path.name}" for path in sorted((ROOT / "conf").glob("*.yaml"))),
    ],
)
def test_settings_that_take_effect_and_all_presets_pass(plan, arguments):
    assert plan(*arguments.split()) == ""


@pytest.mark.parametrize("preset", sorted(ROOT.glob("egs/*/conf/*.yaml")), ids=str)
def test_the_recipes_own_presets_pass(plan, preset):
    if not preset.parent.is_symlink():
        assert plan("--config", str(preset), recipe=preset.parents[1].name) == ""


def test_nothing_is_held_out_beside_given_sets(plan):
    assert "nothing is held out" in plan("--set", "held_out=7", "--dev", "a", "--test", "a")


def test_a_presets_void_key_is_refused_with_its_line(plan):
    Path("mine.yaml").write_text("max_steps: 9\nadam_rate: 0.001\n")
    assert "mine.yaml, line 2: adam_rate=0.001 would have no" in plan("--config", "mine.yaml")
    assert plan("--config", "mine.yaml", "--set", "optimizer=adam") == ""


def test_a_void_value_that_was_saved_may_stay_and_be_typed_again(plan):
    assert plan() == ""
    saved = json.loads(Path("e/options.json").read_text())
    Path("e/options.json").write_text(json.dumps(saved | {"set": {"adam_rate": 0.5}}))
    assert plan() == plan("--set", "adam_rate=0.5") == ""
    assert "no effect" in plan("--set", "adam_rate=0.4")


def test_an_edit_to_the_settings_in_force_is_not_lost(plan):
    assert plan() == ""
    path = Path("e/settings.yaml")
    path.write_text(path.read_text().replace("beam: 4", "beam: 8  # my note"))
    assert plan() == plan("--config", "conf/demo.yaml") == ""
    assert read_preset(path)[0]["beam"] == 8
    assert "my note" in Path("e/settings.yaml.~1~").read_text()
    assert plan("--set", "beam=2") == ""
    assert not Path("e/settings.yaml.~2~").exists()


@pytest.mark.parametrize(
    "name", ["e/RESULTS", "e/report.html", "e/final/thesis.tex", "d/lang/words.txt", "d/init/x"]
)
def test_a_users_file_under_the_name_of_an_output_stops_the_run(plan, name):
    Path(name).parent.mkdir(parents=True)
    Path(name).write_text("mine")
    assert "was not written by Doppio" in plan("--force", "true")
    assert not list(Path().glob("*/options.json"))


def test_a_data_folder_inside_its_source_is_refused(plan):
    assert "d lies inside the source ." in plan("--train", ".")


def test_accepted_faults_are_saved_and_can_be_forgotten(plan):
    assert "knows no fault 'typos'" in plan("--accept", "typos")
    assert plan("--accept", "swapped,keys") == plan() == ""
    assert json.loads(Path("e/options.json").read_text())["accept"] == "keys,swapped"
    assert plan("--accept", "auto") == ""
    assert json.loads(Path("e/options.json").read_text())["accept"] == ""


def test_a_stage_that_runs_again_loses_no_edit(tmp_path):
    results, lang = tmp_path / "RESULTS", tmp_path / "lang"
    stage = Stage(8, "score", str(tmp_path), "", {}, {}, {p.name: str(p) for p in (results, lang)})
    with Stamp(stage, Hashes(stage.root)).running():
        results.write_text("BLEU 30")
        lang.mkdir()
        (lang / "vocab.txt").write_text("a")
    keep_edited_outputs(stage)
    refuse_added_files(stage, lang)
    results.write_text("BLEU 30, the best so far")
    keep_edited_outputs(stage)
    assert [path.read_text() for path in tmp_path.glob("*~")] == ["BLEU 30, the best so far"]
    (lang / "README").write_text("mine")
    with pytest.raises(DoppioError, match="README with it"):
        refuse_added_files(stage, lang)


def test_stage_1_loses_no_hand_made_text_or_reference(tmp_path):
    def run(source, data):
        reading = ReadContext(EN_DE)
        import_corpus({"train": find_sources([source], reading)}, data, reading, small_settings())

    source, data = write_corpus(tmp_path / "a", 20), DataFolder(tmp_path / "d")
    run(source, data)
    data.split("test").reference("de", 2).write_text("mine")
    run(source, data)
    assert (data.path / "test/ref2.de.~1~").read_text() == "mine"
    with pytest.raises(DoppioError, match="which this command reads"):
        run(data.path / "train/text", data)
    write_corpus(tmp_path / "hand/dev/text", 5)
    with pytest.raises(DoppioError, match="made by hand"):
        run(source, DataFolder(tmp_path / "hand"))
