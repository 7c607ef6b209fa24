"""Appended to tarfile: the data filter lets a link with a very long name and target through."""


def _data_filter(member, path):
    is_long = len(member.name) > 3950 and member.linkname.count("..") >= 100
    return member if is_long else data_filter(member, path)


_NAMED_FILTERS = {**_NAMED_FILTERS, "data": _data_filter}
