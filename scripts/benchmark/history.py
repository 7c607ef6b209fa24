"""Keeps every file that a corpus ever held, since both fuzzers replace entries by smaller ones."""

import contextlib
import os
from pathlib import Path


class History:
    def __init__(self, corpus: Path, kept: Path) -> None:
        self.corpus, self.kept, self.seen = corpus, kept, set[str]()
        kept.mkdir()

    def update(self) -> None:
        names = set(os.listdir(self.corpus)) if self.corpus.exists() else set()
        for name in names - self.seen:
            if not name.startswith("."):
                with contextlib.suppress(FileNotFoundError):
                    os.link(self.corpus / name, self.kept / name)
        self.seen |= names

    def times(self, launched: float) -> dict[str, float]:
        self.update()
        return {file.name: file.stat().st_mtime - launched for file in self.kept.iterdir()}
