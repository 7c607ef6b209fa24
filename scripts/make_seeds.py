"""Writes seeds/: small, ordinary files that show each feature of the formats once.

Needs GNU tar, for the sparse files, and zstd.
"""

import bz2
import datetime
import gzip
import io
import lzma
import plistlib
import random
import struct
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

SEEDS = Path(__file__).resolve().parent.parent / "seeds"
LONG_NAME = "a/" + "long-name-" * 11


def tar_info(name: str, kind: bytes = tarfile.REGTYPE, link: str = "") -> tarfile.TarInfo:
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, link
    info.mode = 0o755 if info.isdir() else 0o644
    info.size = 4 if info.isreg() else 0
    return info


def tar(
    infos: list[tarfile.TarInfo], dialect: Literal[0, 1, 2], pax: dict[str, str] | None = None
) -> bytes:
    blocks = [tarfile.TarInfo.create_pax_global_header(pax)] if pax else []
    blocks += [info.tobuf(dialect) + b"data".ljust(512, b"\0") * info.isreg() for info in infos]
    return b"".join(blocks) + bytes(1024)


def sparse_tar(*options: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        with open(Path(folder, "a"), "wb") as file:
            file.seek(4096)
            file.write(b"data")
        fixed = ["--owner=0", "--group=0", "--numeric-owner", "--mode=644", "--mtime=@0"]
        command = ["tar", "-cSb1", "--hole-detection=raw", *fixed, *options, "-C", folder, "a"]
        return subprocess.run(command, capture_output=True, check=True).stdout


def tar_seeds() -> dict[str, bytes]:
    tree = [tar_info("a", tarfile.DIRTYPE), tar_info("a/b")]
    links = [*tree, tar_info("c", tarfile.SYMTYPE, "a"), tar_info("e", tarfile.LNKTYPE, "a/b")]
    long = [tar_info(LONG_NAME), tar_info("b", tarfile.SYMTYPE, LONG_NAME)]
    one_file = tar([tar_info("a")], tarfile.USTAR_FORMAT)
    return {
        "file.tar": one_file,
        "tree.tar": tar(tree, tarfile.USTAR_FORMAT),
        "links.tar": tar(links, tarfile.USTAR_FORMAT),
        "long-names.tar": tar(long, tarfile.GNU_FORMAT),
        "sparse.tar": sparse_tar("--format=gnu"),
        "file.tar.gz": gzip.compress(one_file, mtime=0),
        "file.tar.bz2": bz2.compress(one_file, 1),
        "file.tar.xz": lzma.compress(one_file, preset=0),
    }


def pax_seeds() -> dict[str, bytes]:
    described = tar_info("é")
    described.pax_headers = {"mtime": "1.5", "size": "4", "uid": "1000", "uname": "user"}
    long = [tar_info(LONG_NAME), tar_info("b", tarfile.SYMTYPE, LONG_NAME)]
    no_times = "--pax-option=delete=atime,delete=ctime,exthdr.name=pax"
    return {
        "local.tar": tar([described, tar_info("b")], tarfile.PAX_FORMAT),
        "global.tar": tar([tar_info("a"), tar_info("b")], tarfile.PAX_FORMAT, {"comment": "text"}),
        "long-names.tar": tar(long, tarfile.PAX_FORMAT),
        **{
            f"sparse-{version}.tar": sparse_tar("-Hpax", f"--sparse-version={version}", no_times)
            for version in ("0.0", "0.1", "1.0")
        },
    }


class Unseekable(io.BytesIO):
    """Makes zipfile write data descriptors."""

    def seek(self, *_: int) -> int:
        raise OSError("not seekable")


def zip_of(names: list[str], method: int = 0, streamed: bool = False, zip64: bool = False) -> bytes:
    buffer = Unseekable() if streamed else io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            info = zipfile.ZipInfo(name)
            info.compress_type = method
            with archive.open(info, "w", force_zip64=zip64) as member:
                member.write(b"" if name.endswith("/") else b"data")
        archive.comment = b"comment" * streamed
    return buffer.getvalue()


def zip_of_data(data: bytes, method: int = 0) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a"), data, method)
    return buffer.getvalue()


def zip_cipher(password: bytes, plain: bytes) -> bytes:
    """The traditional cipher of APPNOTE 6.1, which zipfile reads and does not write."""
    keys, output = [0x12345678, 0x23456789, 0x34567890], bytearray()

    def crc_step(key: int, byte: int) -> int:
        return zlib.crc32(bytes([byte]), key ^ 0xFFFFFFFF) ^ 0xFFFFFFFF

    for byte in password + plain:
        word = keys[2] | 2
        output.append((byte ^ (word * (word ^ 1) >> 8)) & 0xFF)
        keys[0] = crc_step(keys[0], byte)
        keys[1] = ((keys[1] + (keys[0] & 0xFF)) * 134775813 + 1) & 0xFFFFFFFF
        keys[2] = crc_step(keys[2], keys[1] >> 24)
    return bytes(output[len(password) :])


def encrypted_zip(password: bytes, data: bytes) -> bytes:
    crc = zlib.crc32(data)
    archive = bytearray(zip_of_data(zip_cipher(password, bytes([crc >> 24] * 12) + data)))
    for flags_at in (6, archive.rindex(b"PK\1\2") + 8):
        archive[flags_at] |= 1
        struct.pack_into("<III", archive, flags_at + 8, crc, 12 + len(data), len(data))
    return bytes(archive)


def zip_seeds() -> dict[str, bytes]:
    return {
        "file.zip": zip_of(["a"]),
        "tree.zip": zip_of(["a/", "a/b", "é"]),
        "deflate.zip": zip_of(["a", "b"], zipfile.ZIP_DEFLATED),
        "bzip2.zip": zip_of(["a"], zipfile.ZIP_BZIP2),
        "lzma.zip": zip_of(["a"], zipfile.ZIP_LZMA),
        "streamed.zip": zip_of(["a"], zipfile.ZIP_DEFLATED, streamed=True),
        "zip64.zip": zip_of(["a", "b"], zip64=True),
        "prepended.zip": b"#!/bin/sh\n" + zip_of(["a"]),
        # With the driver's password.
        "encrypted.zip": encrypted_zip(b"password", b"data"),
        # zipfile reads 4 KiB at a time.
        "several-reads.zip": zip_of_data(random.Random(0).randbytes(4200), zipfile.ZIP_LZMA),
    }


def zstd(plain: bytes, *options: str) -> bytes:
    return subprocess.run(["zstd", *options], input=plain, capture_output=True, check=True).stdout


def codec_seeds() -> dict[str, dict[str, bytes]]:
    text = b"".join(b"line %d\n" % number for number in range(60))
    compressors: dict[str, Callable[[bytes], bytes]] = {
        "gzip": lambda plain: gzip.compress(plain, mtime=0),
        "zlib": zlib.compress,
        "bz2": lambda plain: bz2.compress(plain, 1),
        "lzma": lambda plain: lzma.compress(plain, preset=0),
        "zstd": lambda plain: zstd(plain, f"--stream-size={len(plain)}"),
    }
    seeds = {
        name: {f"file.{name}": compress(b"data"), f"text.{name}": compress(text)}
        | ({} if name == "zlib" else {f"two.{name}": compress(b"first") + compress(b"second")})
        for name, compress in compressors.items()
    }
    named = io.BytesIO()
    with gzip.GzipFile("name", "wb", fileobj=named, mtime=0) as file:
        file.write(b"data")
    seeds["gzip"]["named.gzip"] = named.getvalue()
    seeds["lzma"]["alone.lzma"] = lzma.compress(text, lzma.FORMAT_ALONE, preset=0)
    filters = [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_LZMA2, "preset": 0}]
    seeds["lzma"]["filters.lzma"] = lzma.compress(text, check=lzma.CHECK_SHA256, filters=filters)
    seeds["zstd"]["streamed.zstd"] = zstd(text, "-1", "--no-check")
    return seeds


def plist_seeds() -> dict[str, bytes]:
    values = {"a": [1, -1, 1.5, True], "b": b"data", "é": datetime.datetime(2001, 2, 3)}
    return {
        "file.plist": plistlib.dumps(["data"], fmt=plistlib.FMT_BINARY),
        "binary.plist": plistlib.dumps({**values, "c": plistlib.UID(1)}, fmt=plistlib.FMT_BINARY),
        "xml.plist": plistlib.dumps(values),
    }


def import_seeds() -> dict[str, bytes]:
    return {
        "file.import": b"folder source module\n",
        "cached.import": b"folder source package\nfolder cached package timestamp\n",
        "zipped.import": b"zip source module\nzip source main\n",
    }


def main() -> None:
    archives = {"tar": tar_seeds(), "pax": pax_seeds(), "zip": zip_seeds()}
    others = {"plist": plist_seeds(), "import": import_seeds()}
    for target, seeds in (archives | codec_seeds() | others).items():
        (SEEDS / target).mkdir(exist_ok=True)
        for name, content in seeds.items():
            (SEEDS / target / name).write_bytes(content)


if __name__ == "__main__":
    main()
