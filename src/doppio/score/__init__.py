"""Metrics."""

FORMAT = 1  # of scores.json; here, since reading it needs no sacreBLEU
