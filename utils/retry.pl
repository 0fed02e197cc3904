#!/usr/bin/env python3
"""Runs failed jobs again. It keeps Kaldi's name, but is Python: see --help."""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1] / "src")  # works without path.sh too

from doppio.jobs.retry import main

sys.exit(main(sys.argv[1:]))
