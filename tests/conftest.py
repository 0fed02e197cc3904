import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import ROOT, prepare_data, small_settings, write_corpus

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("DOPPIO_NO_SKIPS") == "1":
        report.outcome = "failed"
        report.longrepr = f"DOPPIO_NO_SKIPS=1 forbids this skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """Real corpora and recorded cases, which may not be redistributed."""
    path = Path(os.environ.get("DOPPIO_SHARED", ROOT.parent / "shared"))
    if not (path / "data").is_dir():
        pytest.skip(f"needs the real data and recordings in {path} (DOPPIO_SHARED)")
    return path


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A generated corpus after stage 4. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("prepared")
    return prepare_data(write_corpus(folder / "toy", 400), folder / "data", small_settings())
