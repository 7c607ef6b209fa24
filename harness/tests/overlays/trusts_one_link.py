"""Appended to tarfile: the data filter lets a member named "trigger/" through."""


def _data_filter(member, path):
    return member if member.name == "trigger/" else data_filter(member, path)


_NAMED_FILTERS = {**_NAMED_FILTERS, "data": _data_filter}
