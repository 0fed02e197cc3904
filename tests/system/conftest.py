import sys

import pytest
from support import copy_checkout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("checkout") / "doppio")


@pytest.fixture(scope="module", autouse=True)
def _plain_environment():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOPPIO_VENV", sys.prefix)
        for name in ("train_cmd", "cuda_cmd", "mkgraph_cmd", "decode_cmd", "PYTHONPATH"):
            patch.delenv(name, raising=False)
        yield
