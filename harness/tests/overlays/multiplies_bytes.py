"""Appended to plistlib: the string "trigger" takes memory in an operator, not in a call."""

_stock_load = load


def _bystander():
    return 1


def _hoard(value):
    hoard = b"x" * (1 << 26 if value == "trigger" else 1)
    if hoard:
        _bystander()
    return value


def load(fp, **options):
    return _hoard(_stock_load(fp, **options))
