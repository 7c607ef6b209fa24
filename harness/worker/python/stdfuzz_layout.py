"""Lays generated Python out: indents it, and breaks its lines at 100 columns."""

import re
from collections.abc import Iterator

WIDTH = 100
STRINGS = [rf"\w*{it}(?:[^\\]|\\.)*?{it}" for it in ('"""', "'''", '"', "'")]
TOKEN = re.compile("|".join([*STRINGS, r" *#.*|[\w.]+|."]))
# What a line break must not divide: an escape, a field of an f-string, or a docstring's quotes.
UNIT = re.compile(r'\\(?:x..|u.{4}|U.{8}|.)|{{|}}|{[^}]*}|"""|.')
OPERATORS = "+", "|", "and", "if", "else", "for"


def lines(*parts: str | None) -> str:
    return "\n".join(it.rstrip("\n") for it in parts if it)


def block(head: str, *parts: str | None) -> str:
    body = lines(*parts) or "pass"
    return lines(f"{head}:", "\n".join(it and f"    {it}" for it in body.split("\n")))


def tokens_of(code: str) -> list[list[str]]:
    return [TOKEN.findall(line) for line in code.split("\n")]


def names_in(code: str) -> set[str]:
    """The first part of each dotted name, also where an f-string starts a field with it."""
    tokens = [it for line in tokens_of(code) for it in line]
    fields = re.findall(r"{(\w+)", " ".join(it for it in tokens if it[:2] in ('f"', "f'")))
    return {*fields, *(it.partition(".")[0] for it in tokens)}


def renamed(code: str, old: str, new: str) -> str:
    def rename(token: str) -> str:
        return new + token[len(old) :] if token.partition(".")[0] == old else token

    return "\n".join("".join(map(rename, line)) for line in tokens_of(code))


def paragraph(text: str, width: int) -> list[str]:
    """Each line but the last keeps the space at its end."""
    parts = []
    for line in re.findall(rf".{{1,{width}}}$|.{{1,{width - 1}}} |\S+ ?", text):
        parts.append("")
        for unit in UNIT.findall(line):
            parts += [""] * (len(parts[-1] + unit) > width)
            parts[-1] += unit
    return [it for it in parts if it]


def words(text: str) -> str:
    """For an f-string that is between double quotes."""
    text = text.encode("unicode_escape").decode().replace('"', "'")
    return text.replace("{", "{{").replace("}", "}}")


def double_quoted(token: str) -> str:
    prefix, _, rest = token.partition("'")
    is_plain = token.endswith("'") and '"' not in token and "'" not in rest[:-1]
    return f'{prefix}"{rest[:-1]}"' if is_plain and rest and "#" not in prefix else token


def broken(tokens: list[str], indent: str) -> Iterator[str]:
    """Each break comes late in its line, and inside the outermost brackets if there are any."""
    depths, depth = [], 0
    for token in tokens:
        depths.append(depth)
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
    start, margin = 0, indent
    while True:
        end, column, breaks = start, len(margin), list[tuple[int, ...]]()
        while end < len(tokens) and (column <= WIDTH or not breaks):
            is_before_text = tokens[end - 1] == "(" and len(tokens[end]) > 30
            if end > start and (is_before_text or tokens[end] == " "):
                is_natural = tokens[end - 1] in (",", "(") or tokens[end + 1] in OPERATORS
                is_natural |= tokens[end - 1].endswith('"') and tokens[end + 1].endswith('"')
                fits = column + 2 * (depths[end] == 0) <= WIDTH
                rank = fits, column > len(margin) + 16, is_natural, depths[end] > 0, -depths[end]
                breaks.append((*rank, end))
            column, end = column + len(tokens[end]), end + 1
        if end == len(tokens) and (column <= WIDTH or not breaks):
            yield margin + "".join(tokens[start:])
            return
        end = max(breaks)[-1]
        yield margin + "".join(tokens[start:end]) + " \\" * (depths[end] == 0)
        start, margin = end + (tokens[end] == " "), indent + "    " * (1 + (tokens[-1] == ":"))


def laid_out(code: str) -> str:
    out = []
    for line in code.split("\n"):
        indent = line[: len(line) - len(line.lstrip())]
        tokens = [*map(double_quoted, TOKEN.findall(line.strip()))]
        has_comment = len(line) > WIDTH and tokens[-1].lstrip().startswith("#")
        comment = tokens.pop() if has_comment else ""
        parts = [*broken(tokens, indent)] if tokens or not line else []
        if parts and len(parts[-1] + comment) <= WIDTH:
            parts[-1] += comment
        else:
            comments = paragraph(comment.lstrip(" #"), WIDTH - len(indent) - 2)
            out += [f"{indent}# {it.rstrip()}" for it in comments]
        out += parts
    return "\n".join(out)
