"""Appended to bz2: a decompressor gives twice the max_length that it was asked for."""

_Stock = BZ2Decompressor


class BZ2Decompressor:
    def __init__(self):
        self.inner = _Stock()

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def decompress(self, data, max_length=-1):
        return self.inner.decompress(data, 2 if max_length == 1 else max_length)
