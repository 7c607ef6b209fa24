"""Appended to zipfile: members may overlap."""

ZipInfo._end_offset = property(lambda _: None, lambda *_: None)
