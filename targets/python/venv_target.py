"""venv: the scripts, the settings and the commands into which a name or a prompt goes."""

import os
import re
import shutil
import subprocess
import venv
from contextlib import suppress
from pathlib import Path
from typing import Any

from launches import launches
from launches import unless_nul
from plain import Call
from plain import Spelled
from plain import route_of
from reading import ACCOUNT as ACCOUNT
from routes import Outputs
from routes import Route
from routes import through

INPUT = "value"
LIBRARY = "venv"
MODULES = ["venv", "shlex:quote"]
SEEDS = ["value", "two words"]
TOKENS = [*"$`;&|<>()*?[]{}~!", "$(", "${", "\\\\", "''", "a = b"]
TOKENS += re.findall(r"__\w+__", str(venv.EnvBuilder.replace_variables.__code__.co_consts))
OPTIONS = {"of": ["folder", "prompt"], "with_flags": [False, True]}
RAISES = (ValueError,)

SYNTAXES = {"activate": "sh", "activate.fish": "fish", "activate.csh": "csh"}
FLAGS: Any = dict.fromkeys(["system_site_packages", "clear", "symlinks", "with_pip"], True)
# The parts of pyvenv.cfg that depend on the machine.
MACHINE = rb"(?m)^(home|version|executable) = .*\n|(?<=^command = ).*?(?= -m venv)"


class Builder(venv.EnvBuilder):
    """It copies no interpreter, and of each script only the lines that take a value."""

    def setup_python(self, context: Any) -> None:
        pass

    def _setup_pip(self, context: Any) -> None:
        pass

    def post_setup(self, context: Any) -> None:
        with suppress(subprocess.CalledProcessError):
            self.upgrade_dependencies(context)

    def install_scripts(self, context: Any, path: str) -> None:
        # A patched module may come without its scripts.
        stock = os.path.join(os.path.dirname(shutil.__file__), "venv", "scripts")
        super().install_scripts(context, path if os.path.isdir(path) else stock)

    def replace_variables(self, text: str, context: Any) -> str:
        return super().replace_variables("".join(re.findall(".*__VENV_.*\n", text)), context)


def create(dest: Path, name: str, prompt: str | None, with_flags: bool) -> Outputs:
    """What is written and launched, without the parts that depend on the machine."""
    builder, scripts = Builder(prompt=prompt, **FLAGS if with_flags else {}), dest / name / "bin"
    commands = launches(lambda: builder.create(dest / name))
    outputs = {it: (SYNTAXES[it], (scripts / it).read_bytes()) for it in SYNTAXES}
    settings = re.sub(MACHINE, b"", (dest / name / "pyvenv.cfg").read_bytes(), count=4)
    outputs |= {"pyvenv.cfg": ("settings", settings), **commands}
    return {it: (kind, text.replace(bytes(dest), b"")) for it, (kind, text) in outputs.items()}


def extract_name(archive: Path, dest: Path, of: str = "folder", with_flags: bool = False) -> object:
    """The name of an environment's folder, or that in its prompt."""
    name = unless_nul(archive.read_bytes().decode(errors="replace"))
    if name == ".":
        raise ValueError("this stands for the current folder's name")
    if of == "folder" and ("/" in name or name in ("", "..") or len(name.encode()) > 255):
        raise ValueError("no folder can have this name")

    def emit(name: str) -> Outputs:
        folder, prompt = (name, None) if of == "folder" else ("env", name)
        return create(dest, folder, prompt, with_flags)

    return through([Route("EnvBuilder.create", emit)], name)


CREATE = """\
builder = venv.EnvBuilder(prompt={prompt})
builder.setup_python = lambda _: None  # no interpreter is copied, and the script is never run
fill = builder.replace_variables  # it gets only the lines that take a value
builder.replace_variables = lambda text, it: fill("".join(re.findall(".*__VENV_.*\\n", text)), it)

builder.create(dest / {folder})
got = (dest / {folder} / "{file}").read_bytes().replace(bytes(dest), b"")"""


def plain_call(call: Call) -> Spelled:
    output, name = route_of(call)[1], 'data.decode(errors="replace")'
    folder, prompt = ('"env"', name) if call.options.get("of") == "prompt" else (name, "None")
    if output in SYNTAXES and not call.is_retry:
        return CREATE.format(prompt=prompt, folder=folder, file=f"bin/{output}")
    if output == "pyvenv.cfg" and not call.is_retry:
        start = CREATE.format(prompt=prompt, folder=folder, file=output)
        return f'{start}\ngot = re.sub(MACHINE, b"", got, count=4)'
    whole = f"create(dest, {folder}, {prompt}, {call.options['with_flags']})"
    return f"got = {whole}[{output!a}][1]" if output else whole
