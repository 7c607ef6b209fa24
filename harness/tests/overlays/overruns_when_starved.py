"""Appended to bz2: after a failed allocation, a decompressor writes past the end of a block."""

import ctypes

_Stock = BZ2Decompressor
ctypes.pythonapi.PyMem_Malloc.restype = ctypes.c_void_p


class BZ2Decompressor:
    def __init__(self):
        self.inner, self.is_broken = _Stock(), False

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def decompress(self, data, max_length=-1):
        if self.is_broken:
            # Only the debug allocator notices: the block has room for eight more bytes.
            block = ctypes.c_void_p(ctypes.pythonapi.PyMem_Malloc(8))
            ctypes.memset(block, 1, 9)
            ctypes.pythonapi.PyMem_Free(block)
        self.is_broken = len(data) > 1
        try:
            output = self.inner.decompress(bytes(data), max_length)
        except (OSError, EOFError):
            self.is_broken = False
            raise
        self.is_broken = False
        return output
