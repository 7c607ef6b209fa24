"""Appended to bz2: as a build without the codec."""

raise ImportError("No module named '_bz2'")
