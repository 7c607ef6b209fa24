"""lzma: xz, .lzma and raw LZMA2."""

from codec import *  # noqa: F403

INPUT = "lzma"
LIBRARY = "lzma"
MODULES = ["_compression", "compression._common._streams", LIBRARY]
OPTIONS = {"codec": [LIBRARY], "raw": [False, True], "chunk": [65536, 7, 0]}
REFERENCE = {"decompress": INPUT, "read_file": INPUT}
