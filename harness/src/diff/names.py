"""What a module offers its callers: signatures and data. `guess.rs` puts in the module's name."""

import importlib
import inspect
from typing import Any

INPUT, SEEDS = "text", [""]
LIBRARY = "module_name"
MODULES = [LIBRARY]
PLAIN = bool, bytes, dict, float, frozenset, int, list, set, str, tuple, type(None)


def parameters(function: Any) -> dict[str, str]:
    """By what a caller can say of each."""
    found = {}
    for at, it in enumerate(inspect.signature(function).parameters.values(), 1):
        place = f"number {at}" if it.kind < it.VAR_POSITIONAL else it.kind.description
        is_named = it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)
        default = ascii(it.default) if type(it.default) in PLAIN else type(it.default).__name__
        found[it.name if is_named else place] = place + f", ={default}" * (
            it.default is not it.empty
        )
    return dict(sorted(found.items()))


def fuzz_names(_: str) -> object:
    """The module's public names."""
    module = importlib.import_module("module_name")
    signatures, data = {}, {}
    for name in sorted(getattr(module, "__all__", None) or vars(module)):
        it = None if name.startswith("_") else vars(module).get(name)
        is_own = hasattr(module, "__all__") or getattr(it, "__module__", "") == module.__name__
        if inspect.isfunction(it) and is_own:
            signatures[name] = parameters(it)
        elif inspect.isclass(it) and is_own:
            for key in [key for key in dir(it) if key == "__init__" or not key.startswith("_")]:
                method = getattr(it, key, None)
                if inspect.isfunction(method) or inspect.ismethod(method):
                    signatures[f"{name}.{key}"] = parameters(method)
        elif it is not None and type(it) in PLAIN:
            data[name] = it
    return {"data": data, "signatures": signatures}
