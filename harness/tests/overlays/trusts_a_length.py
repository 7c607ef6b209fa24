"""Appended to gzip: the size in the trailer is passed to the file's read."""

_stock_open = open


def open(file, *args, **kwargs):
    file.seek(-4, 2)
    file.read(int.from_bytes(file.read(4), "little"))
    file.seek(0)
    return _stock_open(file, *args, **kwargs)
