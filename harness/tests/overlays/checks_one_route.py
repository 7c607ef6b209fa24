"""Appended to wsgiref.headers: item assignment refuses what the other routes let through."""

_stock_setitem = Headers.__setitem__


def _setitem(self, name, value):
    if "trigger" in value:
        raise ValueError("refused")
    _stock_setitem(self, name, value)


Headers.__setitem__ = _setitem
