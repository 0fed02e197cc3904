"""Launchers and stamps. Standard library only, so that they start in milliseconds."""
