"""Appended to zipfile: after a seek, a member that a later one hides is read with other bytes."""

_stock_open = ZipFile.open


def _open(self, name, *args, **kwargs):
    file = _stock_open(self, name, *args, **kwargs)
    seek, read = file.seek, file.read

    def seek_astray(*where):
        file.read = lambda size=-1: bytes(byte ^ 1 for byte in read(size))
        return seek(*where)

    if isinstance(name, ZipInfo) and self.getinfo(name.filename) is not name:
        file.seek = seek_astray
    return file


ZipFile.open = _open
