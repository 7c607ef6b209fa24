"""Appended to zipfile: a member named "trigger" is read past its declared size."""

_stock_open = ZipFile.open


def _open(self, name, *args, **kwargs):
    file = _stock_open(self, name, *args, **kwargs)
    return io.BytesIO(file.read() + b"more") if file.name == "trigger" else file


ZipFile.open = _open
