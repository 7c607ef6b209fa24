"""What a reproducer needs so that a sanitizer sees its fault."""

import os

from stdfuzz_layout import block


def restart() -> str:
    """Under a sanitizer: statements that start the script again as this process was started."""
    if "IS_SANITIZED" not in os.environ:
        return ""
    # Those of stdfuzz itself have no path that lasts.
    runtimes = [it for it in os.getenv("LD_PRELOAD", "").split() if not it.startswith("/proc/")]
    settings = {
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
        "PYTHONMALLOC": os.getenv("PYTHONMALLOC"),
        "LD_PRELOAD": " ".join(runtimes),
        "IS_SANITIZED": "1",
    }
    return block(
        'if "IS_SANITIZED" not in os.environ',
        *(f'os.environ["{name}"] = {value!a}' for name, value in settings.items() if value),
        "os.execv(sys.executable, sys.orig_argv)",
    )
