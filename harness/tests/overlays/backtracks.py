"""Appended to plistlib: a string is searched with a pattern that takes quadratic time, in C."""

_stock_load = load


def load(*args, **kwargs):
    value = _stock_load(*args, **kwargs)
    if isinstance(value, str):
        re.search(r"\d+x", value)
    return value
