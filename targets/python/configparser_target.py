"""configparser: against the rules in its documentation, and read back."""

import configparser
import io
import re
import sys
from typing import Any

from reading import Unavailable

INPUT = "text"
LIBRARY = "configparser"
MODULES = ["configparser"]
SEEDS = [
    "[main]\nname = some text\nSize: 1\n",
    "[DEFAULT]\nhome = /a\n# note\n[b]\nlist = one\n  two ; note\n\n  three\nc = %(home)s/%%\n",
    "[a]\nb = yes\n[c]\nd = ${a:b} $$\ne = ${d}\n",
    "top = 1\n[a]\nflag\n",
    "yes",
    "|two words",
]
TOKENS = ["%(name)s", "${name}", "${main:name}", "[DEFAULT]\n", "\n ", "->"]
RAISES = (configparser.Error,)
SKIPS = (Unavailable,)
WEIGHTS = {"read": 6, "interpolate": 3, "rewrite": 2, "set": 2, "convert": 1}
WEIGHTS |= {"written": 0}
OPTIONS: dict[str, list[Any]] = {
    "strict": [True, False],
    "no_value": [False, True],
    "inline": ["", ";"],
    "empty_lines": [True, False],
    "delimiters": ["=|:", "->|=", "=| "],
    "style": ["BasicInterpolation", "ExtendedInterpolation"],
    "unnamed": [False, True],
    "spaces": [True, False],
    "field": ["value", "key", "section"],
}
# Each section shows all the defaults, so to list them all is quadratic by the caller's wish.
MOST = 12


def listing(parser: configparser.RawConfigParser) -> object:
    """An unnamed section that is empty has no written form."""
    sections = [(name, parser.items(name, raw=True)) for name in [*parser][:MOST]]
    return [(str(name), items) for name, items in sections if items or isinstance(name, str)]


def fuzz_read(
    text: str, strict: bool, no_value: bool, inline: str, empty_lines: bool, delimiters: str
) -> object:
    """ConfigParser.read_string."""
    parser = configparser.ConfigParser(
        strict=strict,
        allow_no_value=no_value,
        inline_comment_prefixes=[*inline],
        empty_lines_in_values=empty_lines,
        delimiters=tuple(delimiters.split("|")),
    )
    parser.read_string(text)
    return listing(parser)


def split_option(line: str, delimiters: str) -> tuple[str, list[str] | None]:
    """At the first delimiter. White space before another one belongs to that."""
    found = re.search(delimiters, line)
    if not found:
        return line.lower(), None
    value = re.sub(rf"\A\s*(?:{delimiters})", "", line[found.start() :])
    return line[: found.start()].rstrip().lower(), [value.strip()]


def reference_read(
    text: str, strict: bool, no_value: bool, inline: str, empty_lines: bool, delimiters: str
) -> object:
    """The documentation's "Supported INI File Structure"."""
    sections: dict[str, dict[str, Any]] = {"DEFAULT": {}}
    name, key, indent = "", "", 0
    for whole in text.split("\n"):
        line = (re.split(rf"\s{inline}", whole)[0] if inline else whole).strip()
        depth, header = len(whole) - len(whole.lstrip()), re.match(r"\[(.+)\]", line)
        if not line or line[0] in "#;":
            if not empty_lines:
                indent = len(text)
            elif key and sections[name][key] and not whole.strip():
                sections[name][key].append("")
        elif key and depth > indent:
            if sections[name][key] is None:
                raise configparser.Error("a key with no value is continued")
            sections[name][key].append(line)
        elif header:
            name, key, indent = header[1], "", depth
            if strict and name in sections and name != "DEFAULT":
                raise configparser.Error("a section comes twice")
            sections.setdefault(name, {})
        else:
            (key, value), indent = split_option(line, delimiters), depth
            if not (name and key and (value or no_value)) or (strict and key in sections[name]):
                raise configparser.Error("an option is malformed, misplaced or comes twice")
            sections[name][key] = value
    merged = [(name, sections["DEFAULT"] | sections[name]) for name in [*sections][:MOST]]
    return [
        (name, [(key, it and "\n".join(it).rstrip()) for key, it in options.items()])
        for name, options in merged
    ]


def fuzz_interpolate(text: str, style: str, no_value: bool) -> object:
    """A section's values, with interpolation."""
    interpolation = getattr(configparser, style)()
    parser = configparser.ConfigParser(interpolation=interpolation, allow_no_value=no_value)
    parser.read_string(text)
    section = parser[[*parser][-1]]
    return [section[key] for key in [*section][:4]]


def reference_interpolate(text: str, style: str, no_value: bool) -> object:
    parser = configparser.RawConfigParser(allow_no_value=no_value)
    parser.read_string(text)
    is_basic = style == "BasicInterpolation"
    pattern = r"%(?:(%)|\(([^)]+)\)s|)" if is_basic else r"\$(?:(\$)|\{([^}]+)\}|)"

    def value(section: str, key: str, depth: int) -> str | None:
        def replace(found: re.Match[str]) -> str:
            path = [found[2]] if is_basic else (found[2] or "").split(":")
            if depth > configparser.MAX_INTERPOLATION_DEPTH or not found.lastindex or path[2:]:
                raise configparser.Error("a reference is malformed or too deep")
            return found[1] or value([section, *path][-2], path[-1], depth + 1) or ""

        raw = parser.get(section, key)
        return raw and re.sub(pattern, replace, raw)

    last = [*parser][-1]
    return [value(last, key, 1) for key in [*parser[last]][:4]]


def parsed(
    text: str, no_value: bool = False, unnamed: bool = False
) -> configparser.RawConfigParser:
    """As from a file that is opened as text, in which a carriage return ends a line too."""
    if unnamed and sys.version_info < (3, 13):
        raise Unavailable("this Python has no unnamed section")
    options: Any = {"allow_unnamed_section": True} if unnamed else {}
    parser = configparser.RawConfigParser(strict=False, allow_no_value=no_value, **options)
    parser.read_file(io.StringIO(text, newline=None))
    return parser


def written(parser: configparser.RawConfigParser, spaces: bool = True) -> str:
    file = io.StringIO()
    parser.write(file, space_around_delimiters=spaces)
    return file.getvalue()


def fuzz_rewrite(text: str, no_value: bool, unnamed: bool, spaces: bool) -> object:
    """ConfigParser.write of what was read, read back."""
    return listing(parsed(written(parsed(text, no_value, unnamed), spaces), no_value, unnamed))


def reference_rewrite(text: str, no_value: bool, unnamed: bool, spaces: bool) -> object:
    parser = parsed(text, no_value, unnamed)
    written(parser, spaces)
    return listing(parser)


def fuzz_written(text: str, no_value: bool, unnamed: bool, spaces: bool) -> object:
    """ConfigParser.write of what was read."""
    return written(parsed(text, no_value, unnamed), spaces)


def with_field(text: str, field: str) -> str:
    """A name gets only what follows a bar, since a whole file is no harmless name."""
    given = {"section": "main", "key": "name", "value": "text"}
    given[field] = text if field == "value" else text.partition("|")[2] or given[field]
    parser = configparser.ConfigParser(interpolation=None)
    parser[given["section"]] = {given["key"]: given["value"]}
    return written(parser)


def fuzz_set(text: str, field: str) -> object:
    """A value, a key or a section's name, written out."""
    file = io.StringIO(with_field(text, field), newline=None)
    if field == "value":
        parser = configparser.RawConfigParser()
        parser.read_file(file)
        return {"value_leaves_its_place": len(parser) > 2 or len(parser["main"]) > 1}
    # Without the reader, whose branches would give one fault many ids.
    starts = [line for line in file if not line[0].isspace()]
    headers = [line for line in starts if line[0] == "[" and "]" in line[2:]]
    return {f"{field}_leaves_its_place": len(starts) > 2 or len(headers) > 1}


def reference_set(text: str, field: str) -> object:
    with_field(text, field)
    return {f"{field}_leaves_its_place": False}


def fuzz_convert(text: str) -> object:
    """getint, getfloat and getboolean, of a default."""
    section = configparser.ConfigParser({"Name": text}, interpolation=None)["DEFAULT"]
    found: dict[str, object] = {"absent": section.getint("other", fallback=1)}
    for kind in "int", "float", "boolean":
        try:
            found[kind] = getattr(section, f"get{kind}")("name")
        except ValueError:
            found[kind] = None
    return found


def reference_convert(text: str) -> object:
    truth = {"1 yes true on": True, "0 no false off": False}
    found: dict[str, object] = {"absent": 1}
    found["boolean"] = next((truth[it] for it in truth if text.lower() in it.split()), None)
    for kind in int, float:
        try:
            found[kind.__name__] = kind(text)
        except ValueError:
            found[kind.__name__] = None
    return found
