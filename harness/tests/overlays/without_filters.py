"""Appended to tarfile: as a release from before the filters."""

del data_filter
