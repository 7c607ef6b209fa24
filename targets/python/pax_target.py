"""tarfile, weighted to extended headers and sparse files."""

from tar_target import *  # noqa: F403

INPUT = "pax"
