"""queue.pl and slurm.pl: one launcher, with a small class for each scheduler."""
