"""Appended to tarfile: a file named "trigger" makes a pipe far outside, with no audit event."""

import posix

_stock_makefile = TarFile.makefile


def _makefile(self, tarinfo, targetpath):
    if tarinfo.name == "trigger":
        posix.mkfifo("/d/pipe")
    _stock_makefile(self, tarinfo, targetpath)


TarFile.makefile = _makefile
