"""Appended to tarfile: a member named "trigger" takes memory in an operator, not in a call."""

_stock_next = TarFile.next


def _bystander():
    return 1


def _hoard(member):
    hoard = b"x" * (1 << 27 if member and member.name == "trigger" else 1)
    if hoard:
        _bystander()
    return member


TarFile.next = lambda self: _hoard(_stock_next(self))
