"""Which branches belong to reading and extracting."""

from fnmatch import fnmatchcase

from .lab import Json

# Functions that only write an archive, or serve the command line or a debugger.
OTHER_FUNCTIONS = """
    *.main *.main.* *.__repr__
    tarfile.stn tarfile.itn tarfile._Stream._init_write_gz tarfile._Stream.*write
    tarfile.TarInfo.get_info tarfile.TarInfo.tobuf tarfile.TarInfo.*create_*
    tarfile.TarInfo._posix_split_name
    tarfile.TarFile.gettarinfo tarfile.TarFile.add tarfile.TarFile.addfile tarfile.TarFile._dbg
    zipfile.ZipInfo.FileHeader zipfile.ZipInfo._encodeFilenameFlags zipfile.ZipInfo.from_file
    zipfile._Extra.* zipfile.LZMACompressor.* zipfile._get_compressor zipfile._Tellable.*
    zipfile._ZipWriteFile.* zipfile.PyZipFile.* zipfile.ZipFile.*write* zipfile.ZipFile.mkdir
    zipfile.ZipFile.comment zipfile._path.CompleteDirs.inject
"""


def reading_branches(result: Json) -> list[Json]:
    patterns = OTHER_FUNCTIONS.split()
    return [
        branch
        for branch in result["branches"]
        if not any(fnmatchcase(branch["function"], pattern) for pattern in patterns)
    ]
