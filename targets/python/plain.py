"""What the built-in targets' `plain_call` functions share. docs/reproducers.md describes those."""

from typing import Any
from typing import Protocol

Place = list[Any]
Spelled = str | tuple[str, Place] | None

SUPPRESS = "with contextlib.suppress(Exception)"
COSTS = "out-of-memory", "hang", "superlinear"
WRITERS = "write", "write_and_read", "to_be_written", "extract_and_pack"
SIZES = {"oversized-output": ">", "short-output": "<"}
DIGESTS = {"length": "len({})", "crc": "binascii.crc32({})"}
STEPS = {
    "read": "file.read({size})",
    "readline": "file.readline({size})",
    "read_rest": "file.read(2**20)",
    "read1": "(part := file.read1({size})) + file.read(max(0, {size} - len(part)))",
    "readinto": "(part := bytearray({size}))[: file.readinto(part)]",
    "peek": "file.peek({size})[:1]",
    "peek_rest": "((part := file.peek({size})) + file.read(2**20)[len(part) :])[: 2**20]",
    "seek": "file.seek({size})",
    "seek_by": "file.seek({number}, os.SEEK_CUR)",
    "seek_from_end": "file.seek({number}, os.SEEK_END)",
    "close": "file.close()",
}


class Call(Protocol):
    entry: str
    options: dict[str, Any]
    data: bytes
    symptom: str
    cause: str
    place: Place
    failing: list[Place]
    is_retry: bool


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def block(head: str, *parts: str) -> str:
    return f"{head}:\n    " + lines(*parts).replace("\n", "\n    ")


def keywords(call: Call, **defaults: object) -> str:
    """Those of these options that are not at their default, each after a comma."""
    given = {it: call.options.get(it, default) for it, default in defaults.items()}
    return "".join(f", {it}={given[it]!a}" for it in given if given[it] != defaults[it])


def content(call: Call) -> str:
    """An expression for all that `file` holds."""
    chunk = call.options.get("chunk")
    return f'b"".join(iter(lambda: file.read({chunk}), b""))' if chunk else "file.read()"


def digested(call: Call, expression: str) -> str:
    """What leaves the data in `got`, or its length or its CRC where the place asks for that."""
    return f"got = {DIGESTS.get(str(call.place[-1:] and call.place[-1]), '{}').format(expression)}"


def read_through(call: Call, size: str = "0") -> str:
    """Where the cost is in question, no more is held at a time than the fuzzer asked for."""
    if call.symptom not in COSTS:
        return digested(call, content(call))
    chunk = call.options.get("chunk")
    whole = f"-1 if {size} < 2**24 else 2**18" if size != "0" else "-1"
    rest = block(f"while file.read({'2**18' if chunk else whole})", "pass")
    return lines(f"file.read({chunk})" if chunk else "", rest)


def for_each(call: Call, loop: str, opening: str, size: str) -> str:
    """Reads every member. `opening` leaves one in `file`, and `size` is what it declares."""
    reading, start = read_through(call, size), ""
    if call.symptom in SIZES:
        is_wrong = f"(length := len({content(call)})) {SIZES[call.symptom]} max({size}, 0)"
        note = f'got.append(f"a member declares {{{size}}} bytes, and gives {{length}}")'
        reading, start = block(f"if {is_wrong}", note), "got = []"
    body = lines(opening, reading)
    return lines(start, block(loop, block(SUPPRESS, body) if call.failing else body))


def after_the_others(call: Call, loop: str, reading: str) -> str:
    """A fault in one member may need the earlier ones to have been read."""
    return block(loop, block(SUPPRESS, reading)) if call.is_retry else ""


def steps(call: Call, opening: str, on_copies: bool, members: str = "") -> str:
    """A script of calls as straight-line code, up to the step that matters.

    `opening` gives a file. Where there are `members`, it does so for the one in `it`.
    """
    script = call.options["script"]
    if on_copies:
        is_plain = not any(verb.startswith(("seek", "peek")) for verb, _ in script)
        opening = f"{'io.BytesIO' if is_plain else 'Plain'}({opening}.read())"
    has_several = bool(members) and (call.is_retry or any(it == "switch" for it, _ in script))
    code, count = [members and f"it = {members}[0]", f"file = {opening}"], 0
    if has_several:
        code = [f"files = [{opening} for it in {members}[:4]] or [io.BytesIO()]", "file = files[0]"]
    for verb, number in script:
        if verb == "switch":
            code += [f"file = files[{number} % len(files)]"] * has_several
            continue
        step = STEPS.get(verb, "").format(size=abs(number), number=number)
        if call.place[:1] == [count]:
            return lines(*code, digested(call, step or "None"))
        may_fail = any(it[:1] == [count] for it in call.failing) or "file.close()" in code
        code.append(block(SUPPRESS, step) if step and may_fail else step)
        count += 1
    return lines(*code, f"got = [None] * {count}" * (call.symptom == "self-disagreement"))


def route_of(call: Call) -> tuple[str, str]:
    """The route's label, and the output that is meant, if one is."""
    label, _, output = str(call.place[0] if call.place else "").partition(", then ")
    return label, output
