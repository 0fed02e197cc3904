"""Fetches users' and recipes' files, and reads sentence pairs from them."""
