"""Prints what stdfuzz needs to know of an interpreter, as fields that end in NUL.

Any Python must be able to run this far enough to say what it is.
"""

import os
import site
import sys

implementation = getattr(getattr(sys, "implementation", None), "name", "cpython")
with open("/proc/self/maps") as maps:
    # sysconfig can be wrong about libpython; the mapped files cannot.
    lines = list(maps)
mapped = [line.split(None, 5)[-1].strip() for line in lines]
libraries = [path for path in mapped if path.rpartition("/")[2].startswith("libpython")]
# A runtime that is linked statically shows only by its shadow memory, which takes terabytes.
spans = [line.split()[0].split("-") for line in lines]
has_shadow = any(int(end, 16) - int(start, 16) > 1 << 40 for start, end in spans)
is_sanitized = has_shadow or any("san.so" in path or "libclang_rt" in path for path in mapped)
base = getattr(sys, "base_prefix", sys.prefix)
sites = site.getsitepackages([base]) if sys.version_info[0] > 2 else []
sites.insert(0, site.getusersitepackages())
fields = [
    "stdfuzz",
    implementation,
    sys.version.split()[0],
    str(sys.version_info[0] * 100 + sys.version_info[1]),
    getattr(sys, "abiflags", "") + "s" * is_sanitized,
    sys.executable,
    libraries[0] if libraries else "",
    " ".join(getattr(sys, "stdlib_module_names", ())),
    os.pathsep.join(sites),
    base + "/lib",
]
sys.stdout.write("".join(field + "\0" for field in fields + sys.path))
