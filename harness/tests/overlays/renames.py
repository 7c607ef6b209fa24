"""Appended to tarfile: a member named "trigger" is listed under another name."""

_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        member.name = "other"
    return member


TarFile.next = _next
