#!/usr/bin/env python3
"""Runs jobs on Slurm. It keeps Kaldi's name, but is Python: see --help."""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1] / "src")  # works without path.sh too

from doppio.jobs.grid.launch import main
from doppio.jobs.grid.slurm import Slurm

sys.exit(main(Slurm(), sys.argv[1:]))
