"""One writer at a time. The kernel releases a dead holder's lock, on NFS too."""

from __future__ import annotations

import errno
import fcntl
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doppio.errors import DoppioError

log = logging.getLogger(__name__)


@contextmanager
def locked(path: Path, what: Path) -> Iterator[None]:
    """Hold the lock file `path`, which protects `what`, or say who holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+", encoding="utf-8") as stream:
        try:
            fcntl.lockf(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN):
                stream.seek(0)
                raise DoppioError(
                    f"{what} is in use by {stream.read().strip() or 'another run'}. "
                    "Wait for that run to end, or choose another folder."
                ) from None
            log.warning("%s cannot be locked (%s); start no second run in it", what, error.strerror)
        stream.truncate(0)
        stream.write(f"process {os.getpid()} on {socket.gethostname()}\n")
        stream.flush()
        yield
