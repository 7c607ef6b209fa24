"""Appended to plistlib: each item of an array is compared with every other."""

_stock_load = load


def load(*args, **kwargs):
    value = _stock_load(*args, **kwargs)
    for one in value if isinstance(value, list) else ():
        for other in value:
            if one is other:
                pass
    return value
