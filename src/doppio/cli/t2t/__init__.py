"""The four `t2t-*` commands."""
