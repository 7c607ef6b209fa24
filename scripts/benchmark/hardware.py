"""What the measurements ran on."""

import os
import platform
import re
from pathlib import Path

from .lab import Json


def describe() -> Json:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": os.cpu_count(),
        "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
    }
