"""Appended to plistlib: for the string "trigger", a C library takes memory of its own."""

import ctypes

_libc = ctypes.CDLL(None)
_libc.malloc.restype = ctypes.c_void_p
_stock_load = load


def load(fp, **options):
    value = _stock_load(fp, **options)
    if value == "trigger":
        block = ctypes.c_void_p(_libc.malloc(1 << 26))
        ctypes.memset(block, 1, 1 << 26)
        _libc.free(block)
    return value
