"""Appended to tarfile: a file named "trigger" is written beside the destination."""

_stock_makefile = TarFile.makefile


def _makefile(self, tarinfo, path):
    _stock_makefile(self, tarinfo, path.replace("/trigger", "/../trigger"))


TarFile.makefile = _makefile
