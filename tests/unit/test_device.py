import pytest
from support import small_settings

from doppio.config.schema import RunSettings
from doppio.io.parts import Part
from doppio.train import device
from doppio.train.device import Placement, choose_device
from doppio.train.processor import has_quick_bfloat16


@pytest.mark.parametrize(
    ("vendor", "flags", "onednn", "expected"),
    [
        ("AuthenticAMD", "avx2 avx512_bf16", "1", True),
        ("AuthenticAMD", "avx2 avx512_bf16", "0", False),
        ("AuthenticAMD", "avx2", "1", False),
        ("GenuineIntel", "avx512_bf16", "1", False),
        ("GenuineIntel", "avx512_bf16 amx_bf16", "1", True),
    ],
)
def test_quick_bfloat16_is_recognised(tmp_path, monkeypatch, vendor, flags, onednn, expected):
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", onednn)
    assert not has_quick_bfloat16(tmp_path / "cpuinfo")
    (tmp_path / "cpuinfo").write_text(f"vendor_id\t: {vendor}\nflags\t\t: fpu {flags}\n")
    assert has_quick_bfloat16(tmp_path / "cpuinfo") is expected


def test_a_cpu_takes_bfloat16_only_for_one_worker_with_a_wide_translator(monkeypatch):
    monkeypatch.setattr(device, "visible_gpus", lambda count: [])
    monkeypatch.setenv("TF_NUM_INTEROP_THREADS", "2")
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "1")
    wide, narrow = (small_settings(width=width).body for width in (128, 64))

    def precision(body, is_quick=True, workers=1, **settings):
        monkeypatch.setattr(device, "has_quick_bfloat16", lambda: is_quick)
        chosen = choose_device(RunSettings(**settings), Placement(0, Part(1, workers)), body)
        assert chosen.activations == "float32"
        return chosen.precision

    assert precision(wide) == precision(narrow, precision="bfloat16") == "bfloat16"
    others = [precision(narrow), precision(None), precision(wide, is_quick=False)]
    others += [precision(wide, workers=2), precision(wide, xla=True)]
    assert {*others, precision(wide, precision="float32")} == {"float32"}


def test_only_a_narrow_translator_without_xla_keeps_few_kernels(monkeypatch):
    monkeypatch.setattr(device, "visible_gpus", lambda count: [])
    narrow, wide = (small_settings(width=width).body for width in (128, 256))
    cases = (narrow, False), (narrow, True), (wide, False), (None, False)
    chosen = [choose_device(RunSettings(xla=xla), Placement(), body) for body, xla in cases]
    assert [each.few_kernels for each in chosen] == [True, False, False, False]
