"""pip, as it unpacks a source distribution."""

import io
import tarfile
from pathlib import Path

from pip._internal.exceptions import InstallationError
from pip._internal.utils import unpacking

INPUT = "tar"
LIBRARY = "pip"
MODULES = ["pip._internal.utils.unpacking", "tarfile"]
RAISES = (InstallationError, tarfile.TarError, OSError, EOFError)


def source_distribution() -> bytes:
    """pip takes the top folder off each name, so it refuses an archive of one bare file."""
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name in "a-1/PKG-INFO", "a-1/a/b.py":
            member = tarfile.TarInfo(name)
            member.size = 4
            archive.addfile(member, io.BytesIO(b"data"))
    return file.getvalue()


SEEDS = [source_distribution()]


def extract_untar_file(archive: Path, dest: Path) -> None:
    """untar_file"""
    unpacking.untar_file(str(archive), str(dest))
