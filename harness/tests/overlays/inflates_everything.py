"""Appended to gzip: a small read inflates the whole file first."""

_stock_read = GzipFile.read


def _read(self, size=-1):
    if not hasattr(self, "everything"):
        self.everything = io.BytesIO(_stock_read(self))
    return self.everything.read(size)


GzipFile.read = _read
