import re
import sys

from support import ROOT, run


def test_after_kills_at_random_moments_the_same_command_gives_the_same_bytes(checkout):
    output = run(sys.executable, ROOT / "benchmarks/kills.py", "--kills", 5, "--rounds", 1)
    assert int(re.search(r"(\d+) kills", output)[1]) >= 3
    assert int(re.search(r"all (\d+) files are byte-identical", output)[1]) > 10
