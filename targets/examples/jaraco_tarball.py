"""jaraco.context, as it unpacks a tar file without its top folder."""

import tarfile
from pathlib import Path

from jaraco import context

INPUT = "tar"
LIBRARY = "jaraco.context"
MODULES = ["jaraco.context", "tarfile"]
RAISES = (ValueError, tarfile.TarError, OSError, EOFError)


def extract_tarball(archive: Path, dest: Path) -> None:
    """tarball"""
    with context.tarball(archive.as_uri(), dest / "unpacked"):
        pass
