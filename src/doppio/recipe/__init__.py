"""What stands behind run.sh: its options, its stages, and new recipe folders."""
