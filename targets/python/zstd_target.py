"""compression.zstd, in 3.14 and later: frames and blocks."""

from codec import *  # noqa: F403

INPUT = "zstd"
LIBRARY = "compression.zstd"
MODULES = ["compression._common._streams", LIBRARY]
OPTIONS = {"codec": [LIBRARY], "chunk": [65536, 7, 0]}
REFERENCE = {"decompress": INPUT, "read_file": INPUT}
