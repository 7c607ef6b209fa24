"""Appended to tarfile: for a member named "trigger", a C library takes memory of its own."""

import ctypes

_libc = ctypes.CDLL(None)
_libc.malloc.restype = ctypes.c_void_p
_stock_next = TarFile.next


def _next(self):
    member = _stock_next(self)
    if member and member.name == "trigger":
        block = ctypes.c_void_p(_libc.malloc(1 << 26))
        ctypes.memset(block, 1, 1 << 26)
        _libc.free(block)
    return member


TarFile.next = _next
