"""Appended to tarfile: a member named "trigger" is empty in stream mode."""

_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        member.size *= not isinstance(self.fileobj, _Stream)
    return member


TarFile.next = _next
