"""Given to the interpreter with -c: loads the worker from the path in argv and serves."""

import _imp
import sys
from _frozen_importlib import ModuleSpec

# The current folder is the arena.
sys.path[:] = [entry for entry in sys.path if entry]
try:
    _imp.create_dynamic(ModuleSpec("_stdfuzz", None, origin=sys.argv[1]))
except StopIteration as result:
    sys.modules["_stdfuzz"] = result.value
sys.modules["_stdfuzz"].serve()
