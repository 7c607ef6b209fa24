"""Appended to tarfile: a member named "trigger" raises an undocumented exception."""

_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        raise ZeroDivisionError
    return member


TarFile.next = _next
