"""A follower's place in the event log, kept in a file."""

import os
from pathlib import Path
from typing import Self


class CursorFile:
    """Opened at once, so that a path that cannot be written fails before any event is handled."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            path.touch()
        self._file = path.open("r+b", buffering=0)
        # When an earlier run last saved its cursor.
        self.saved_at = path.stat().st_mtime
        content = self._file.read()
        self._length = len(content)
        self.cursor = content.decode("utf-8-sig", "replace").strip() or None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def save(self, cursor: str) -> None:
        if cursor == self.cursor:
            return
        # One small write in place is whole even if the process is killed, and costs far less than
        # renaming a new file. Spaces cover the end of a longer cursor.
        line = cursor.encode().ljust(self._length - 1) + b"\n"
        self._file.seek(0)
        self._file.write(line)
        if self.cursor is None:
            os.fsync(self._file.fileno())  # Or a power cut could leave it empty, which means "start again".
        self.cursor, self._length = cursor, len(line)
