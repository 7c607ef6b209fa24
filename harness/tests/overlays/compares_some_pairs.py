"""Appended to plistlib: one item of an array in twenty is compared with every other."""

_stock_load = load


def load(*args, **kwargs):
    value = _stock_load(*args, **kwargs)
    for one in value[::20] if isinstance(value, list) else ():
        for other in value:
            if repr([one]) == repr([other]):
                pass
    return value
