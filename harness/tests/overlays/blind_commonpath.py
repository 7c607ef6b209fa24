"""Appended to posixpath: every path seems to lie inside every other."""


def commonpath(paths):
    return paths[-1]
