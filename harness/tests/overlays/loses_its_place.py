"""Appended to bz2: a seek from the end lands one byte early."""

_stock_seek = BZ2File.seek


def _seek(self, offset, whence=0):
    return _stock_seek(self, offset - (whence == 2), whence)


BZ2File.seek = _seek
