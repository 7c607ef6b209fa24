"""Appended to plistlib: each item of an array takes a lot of work."""

_stock_load = load


def load(*args, **kwargs):
    value = _stock_load(*args, **kwargs)
    for _ in value if isinstance(value, list) else ():
        for _ in range(500):
            pass
    return value
