"""Appended to plistlib: a file with the word "trigger" kills the interpreter."""

_stock_load = load


def load(file, **options):
    if b"trigger" in file.read():
        os.abort()
    file.seek(0)
    return _stock_load(file, **options)
