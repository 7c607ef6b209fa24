"""distlib, as it unpacks a tar file."""

import tarfile
from pathlib import Path

from distlib import DistlibException
from distlib import util

INPUT = "tar"
LIBRARY = "distlib"
MODULES = ["distlib.util:unarchive", "tarfile"]
RAISES = (DistlibException, ValueError, tarfile.TarError, OSError, EOFError)


def extract_unarchive(archive: Path, dest: Path) -> None:
    """unarchive"""
    # It opens a tar file only by its suffix: with format="tar", it fails on any input.
    named = dest / "the archive.tar"
    named.write_bytes(archive.read_bytes())
    util.unarchive(str(named), str(dest))
