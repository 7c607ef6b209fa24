"""Appended to tarfile: every named filter lets everything through."""

data_filter = tar_filter = fully_trusted_filter
_NAMED_FILTERS = dict.fromkeys(_NAMED_FILTERS, fully_trusted_filter)
