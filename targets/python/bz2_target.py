"""bz2: one stream or several."""

from codec import *  # noqa: F403

INPUT = "bz2"
LIBRARY = "bz2"
MODULES = ["_compression", "compression._common._streams", LIBRARY]
OPTIONS = {"codec": [LIBRARY], "chunk": [65536, 7, 0]}
REFERENCE = {"decompress": INPUT, "read_file": INPUT}
