"""The one rule by which either tool has found a row."""

import hashlib

from . import jail
from .lab import Json
from .lab import Lab
from .lab import write
from .rows import Row


def claims(finding: Json, row: Row) -> bool:
    """stdfuzz labels a finding as published only if it shows that bug's cause."""
    return bool(finding["published"] == row.id and finding["class"] != "unconfirmed")


def verify(lab: Lab, row: Row, repro: bytes) -> Json:
    name = f"{row.id}-{hashlib.sha256(repro).hexdigest()[:16]}"
    file = lab.work / "reproducers" / f"{name}.py"
    write(file, repro)
    exits = [jail.exit_code(lab, release, file) for release in (row.affected, row.fixed)]
    return {"repro": file.name, "exits": exits, "is_verified": exits == [1, 0]}
