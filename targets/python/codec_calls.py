"""The calls of codec.py as a user would write them, for reproducers."""

from plain import COSTS
from plain import SUPPRESS
from plain import WRITERS
from plain import Call
from plain import Spelled
from plain import block
from plain import digested
from plain import lines
from plain import read_through
from plain import steps

RAW = {
    "zlib": "wbits=-15",
    "lzma": 'format=lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 2**20}]',
}
DECOMPRESSORS = {"bz2": "BZ2", "lzma": "LZMA", "compression.zstd": "Zstd"}
ERRORS = {"lzma": ("lzma.LZMAError",), "compression.zstd": ("compression.zstd.ZstdError",)}
ERRORS |= dict.fromkeys(["gzip", "zlib"], ("zlib.error",))
STARVE = """\
with mmap.mmap(-1, len(data) - file.tell() or 1) as lent, contextlib.suppress(Exception):
    lent.write(file.read())  # unmapped afterwards, so that a pointer kept to it faults
    _testcapi.set_nomemory(nth, nth + 1)
    try:
        it.decompress(lent, most)
    finally:
        _testcapi.remove_mem_hooks()"""


def plain_call(call: Call) -> Spelled:
    if call.entry in WRITERS:
        return None
    codec = call.options["codec"]
    raw = f", {RAW[codec]}" if call.options.get("raw") else ""
    opening = f'{codec}.open(io.BytesIO(data), "rb"{raw})'
    if call.entry == "decompress":
        code = digested(call, f"{codec}.decompress(data{raw})")
    elif call.entry == "read_file":
        code = block(f"with {opening} as file", read_through(call))
    elif call.entry in ("use_file", "use_copy"):
        code = steps(call, opening, call.entry == "use_copy")
    else:
        code = feeding(call, codec, raw[2:])
    return lines(f"import {codec}", code)


def feeds(script: list[tuple[str, int]], is_zlib: bool) -> list[tuple[int, int] | None]:
    """The size and the max_length of each call, and None for a copy."""
    most, calls = 1 << 16, list[tuple[int, int] | None]()
    for verb, number in script:
        most = max(abs(number), is_zlib) if verb == "max_length" else most
        calls += [(abs(number), most)] * (verb == "feed") + [None] * (verb == "copy" and is_zlib)
    return calls


def feeding(call: Call, codec: str, raw: str) -> str:
    is_zlib = codec not in DECOMPRESSORS
    made = f"zlib.decompressobj({'31' if codec == 'gzip' else raw})"
    made = made if is_zlib else f"{codec}.{DECOMPRESSORS[codec]}Decompressor({raw})"
    start, tail = f"it, file = {made}, io.BytesIO(data)", "it.unconsumed_tail + " * is_zlib
    calls = feeds(call.options.get("script", []), is_zlib)
    feed = f"it.decompress({tail}file.read(size), most)"
    if None in calls:
        feed = feed.replace("it.decompress", "(it := it.copy()).decompress")
    sizes = [it for it in calls if it]
    again = f"for size, most in {[*sizes, (1, sizes[-1][1] if sizes else 1 << 16)]}"
    # After the end or an error, a call may fail in any documented way.
    documented = ["EOFError", "OSError", *ERRORS.get(codec, [])]
    documented += ["ValueError"] * (call.cause != "builtins.ValueError")
    misuse = block(again, block(f"with contextlib.suppress({', '.join(documented)})", feed))
    if call.entry == "starve":
        script = call.options["script"]
        fed_at = next((at for at, it in enumerate(script) if it[0] == "feed"), 0)
        before = [feeds([*script[: fed_at + it], ("feed", 0)], is_zlib) for it in (0, 1)]
        starts = [*dict.fromkeys(next(filter(None, it)) for it in before)]
        loop = f"for nth, (size, most) in itertools.product(range(6), {starts})"
        fed = block(SUPPRESS, feed) if any(size for size, _ in starts) else ""
        return lines("import _testcapi", block(loop, start, fed, STARVE, misuse))
    if call.symptom == "oversized-output":
        note = 'got.append(f"max_length is {most}, and it gives {length} bytes")'
        test = block(f"if not it.eof and (length := len({feed})) > most", note)
        return lines(start, "got = []", block(again, test))
    keeps = call.symptom not in COSTS
    first = block(f"for size, most in {sizes}", block("if not it.eof", f"output += {feed}"))
    rest = block(
        "while not it.eof",
        f"more = {tail}file.read(65536)",
        f"output {'+=' if keeps else '='} (piece := it.decompress(more, 65536))",
        block("if not piece and not more", "break"),
    )
    if keeps:
        rest = block("if not it.eof", f"output += it.decompress({tail}file.read())")
    code = lines(start, 'output = b""', first if sizes else "", rest)
    if call.symptom in ("undocumented-exception", "interpreter-died"):
        return lines(block("try", code), block("finally", misuse))
    if call.place == ["unused_data"]:
        return lines(code, "got = it.eof")
    is_unused = "unused_data" in call.place
    return lines(code, digested(call, "it.unused_data + file.read()" if is_unused else "output"))
