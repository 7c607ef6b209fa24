"""Appended to tarfile: a member named "trigger" blocks for ever."""

_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        time.sleep(1e6)
    return member


TarFile.next = _next
