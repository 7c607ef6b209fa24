"""tarfile's writers. The input is read only for the members to write."""

import io
import os
import tarfile
from pathlib import Path
from typing import Any

from reading import ACCOUNT
from reading import stop_the_clock

FIELDS = "type", "mode", "uid", "gid", "mtime", "uname", "gname", "devmajor", "devminor"
TYPES = b"0", b"1", b"2", b"3", b"4", b"5", b"6", b"7"
Members = list[tuple[tarfile.TarInfo, bytes]]


def members_of(tar: tarfile.TarFile) -> Members:
    """The first few, each with the start of its data, and no header about its layout."""
    members: Members = []
    while len(members) < 16 and (old := tar.next()):
        info = tarfile.TarInfo(old.name.replace("\0", "").rstrip("/") or "a")
        for field in FIELDS:
            setattr(info, field, getattr(old, field))
        info.type = old.type if old.type in TYPES else tarfile.REGTYPE
        info.linkname = old.linkname.replace("\0", "").rstrip("/")
        info.pax_headers = own_headers(old.pax_headers)
        file = tar.extractfile(old) if old.isreg() else None
        data = file.read(1 << 15) if file else b""
        info.size = len(data)
        members.append((info, data))
    return members


def own_headers(headers: Any) -> dict[str, str]:
    reserved = *tarfile.PAX_FIELDS, "hdrcharset"
    is_own = [it for it in headers if it not in reserved and not it.startswith("GNU.")]
    return {it: headers[it] for it in is_own if it and "=" not in it}


def written(members: Members, format: str, mode: Any, **options: Any) -> bytes:
    """With the mode "a", each member is added to what the others have left."""
    stop_the_clock()
    if mode.endswith("bz2"):
        ACCOUNT.allow_an_encoder("bz2")
    file = io.BytesIO(bytes(1024) if mode == "a" else b"")
    options |= {"format": getattr(tarfile, f"{format.upper()}_FORMAT"), "encoding": "utf-8"}
    for some in [[it] for it in members] if mode == "a" else [members]:
        file.seek(0)
        try:
            with tarfile.open(None, mode, file, **options) as tar:
                for info, data in some:
                    tar.addfile(info, io.BytesIO(data))
        except ValueError as error:  # the format cannot hold it
            raise tarfile.TarError(error) from error
    return file.getvalue()


def packed(folder: Path) -> bytes:
    def timeless(info: tarfile.TarInfo) -> tarfile.TarInfo:
        is_new = abs(info.mtime - os.stat(folder).st_ctime) < 3600
        info.mtime = 0 if is_new else info.mtime
        return info

    file = io.BytesIO()
    with tarfile.open(None, "w", file, encoding="utf-8") as tar:
        for name in sorted(os.listdir(folder)):
            tar.add(f"{folder}/{name}", f"/{name}", filter=timeless)
    return file.getvalue()
