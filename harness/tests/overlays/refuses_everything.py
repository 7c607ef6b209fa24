"""Appended to tarfile: nothing can be extracted."""


def _refuse(*_args, **_kwargs):
    raise OSError("refused")


TarFile._extract_member = _refuse
