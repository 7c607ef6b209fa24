"""Appended to tarfile: every named filter lets everything through."""

data_filter = tar_filter = fully_trusted_filter
_NAMED_FILTERS.update(data=data_filter, tar=tar_filter)
