"""zlib: wrapped and raw deflate streams."""

from codec import *  # noqa: F403

INPUT = "zlib"
LIBRARY = "zlib"
MODULES: list[str] = []
OPTIONS = {"codec": [LIBRARY], "raw": [False, True]}
REFERENCE = {"decompress": INPUT}
# It has no file class.
WEIGHTS = {"decompress": 6, "feed": 6, "feed_at_once": 0, "starve": 1}
