"""Appended to zipfile: after the first wrong CRC in an archive, the others pass."""

_stock_update_crc = ZipExtFile._update_crc


def _update_crc(self, data):
    try:
        _stock_update_crc(self, data)
    except BadZipFile:
        if not hasattr(self._fileobj._file, "is_damaged"):
            self._fileobj._file.is_damaged = True
            raise


ZipExtFile._update_crc = _update_crc
