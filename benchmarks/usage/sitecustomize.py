"""With this folder on PYTHONPATH, every Python process adds what it used to $DOPPIO_USAGE."""

import atexit
import json
import os
import resource
import sys
import time


def _note(began: float) -> None:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    entry = {
        "command": sys.argv,
        "seconds": time.monotonic() - began,
        "cpu": usage.ru_utime + usage.ru_stime,
        "megabytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
    }
    with open(os.environ["DOPPIO_USAGE"], "a") as stream:  # noqa: PTH123
        stream.write(json.dumps(entry) + "\n")


atexit.register(_note, time.monotonic())
