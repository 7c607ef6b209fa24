"""Says which of the peer's checks fire on given inputs, under the chosen calls or else all."""

import json
from pathlib import Path
from typing import Any

from .calls import Call
from .checks import Checks
from .peer import instrument
from .peer import within_libfuzzer


def main(job: dict[str, Any]) -> None:
    def examine_all() -> None:
        calls = [Call(**call) for call in job["calls"]]
        checks, fired = Checks(job["target"], calls), {}
        for file in Path(job["out"], "inputs").iterdir():
            chosen = job["chosen"][file.name] if "chosen" in job else range(len(calls))
            hits = [checks.examine(file.read_bytes(), index) for index in chosen]
            fired[file.name] = sorted({check for some in hits for check, _ in some})
        Path(job["out"], "result.json").write_text(json.dumps(fired))

    instrument(job["target"])
    within_libfuzzer(examine_all)
