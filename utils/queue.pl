#!/usr/bin/env python3
"""Runs jobs on GridEngine. It keeps Kaldi's name, but is Python: see --help."""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1] / "src")  # works without path.sh too

from doppio.jobs.grid.gridengine import GridEngine
from doppio.jobs.grid.launch import main

sys.exit(main(GridEngine(), sys.argv[1:]))
