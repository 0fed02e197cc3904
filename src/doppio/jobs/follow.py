"""Shows on the terminal what jobs have to tell the user, wherever they run."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

PREFIX = "doppio: "  # of each line that a command addresses to the user
_HEAD_BYTES = 1024


class Follower:
    def __init__(self, step_output: Path, log_folder: Path, log_pattern: str) -> None:
        self._step_output, self._log_folder, self._log_pattern = (
            step_output,
            log_folder,
            log_pattern,
        )
        self._seen: dict[Path, tuple[bytes, int]] = {}  # each file's start, and how far it is read
        self._shown: set[str] = set()

    def new_lines(self) -> Iterator[str]:
        """All that the step itself printed, and its jobs' notes, each once."""
        own = self._read(self._step_output)  # first, so that no job's note comes after its summary
        for log in sorted(self._log_folder.glob(self._log_pattern)):
            for line in self._read(log):
                # The launcher reports errors.
                is_note = line.startswith(PREFIX) and not line.startswith(f"{PREFIX}error: ")
                if is_note and line not in self._shown:
                    self._shown.add(line)
                    yield line.removeprefix(PREFIX)
        yield from (line.removeprefix(PREFIX) for line in own)

    def _read(self, path: Path) -> list[str]:
        whole_lines = b""
        with contextlib.suppress(OSError), path.open("rb") as stream:
            head, (old_head, offset) = stream.read(_HEAD_BYTES), self._seen.get(path, (b"", 0))
            # A job that is submitted again starts its log anew, with another date on top.
            offset = stream.seek(offset if head.startswith(old_head) else 0)
            fresh = stream.read()
            whole_lines = fresh[: fresh.rfind(b"\n") + 1]
            self._seen[path] = head, offset + len(whole_lines)
        return whole_lines.decode("utf-8", "replace").split("\n")[:-1]
