"""gzip: members, optional header fields and padding."""

from codec import *  # noqa: F403

INPUT = "gzip"
LIBRARY = "gzip"
MODULES = ["_compression", "compression._common._streams", LIBRARY]
OPTIONS = {"codec": [LIBRARY], "chunk": [65536, 7, 0]}
REFERENCE = {"decompress": INPUT, "read_file": INPUT}
