"""stdfuzz's time to each published bug."""

from functools import partial
from itertools import groupby

from .campaign import campaign
from .lab import Lab
from .rows import ROWS
from .rows import Row

LIMIT_S = 20 * 60
SEEDS = 5


def measure(lab: Lab, rows: list[Row], seed: int) -> None:
    limit_s, release, target = lab.limit_s or LIMIT_S, rows[0].affected, rows[0].target
    key = f"{lab.build}/bugs/{limit_s:g}s/{release}-{target}-{seed}"
    lab.once(
        key, lambda: campaign(lab, lab.fresh(key), release, rows, seed, limit_s, stops_early=True)
    )


def run(lab: Lab) -> None:
    groups = [[*rows] for _, rows in groupby(ROWS, lambda it: (it.affected, it.target))]
    groups = [rows for rows in groups if lab.wants(rows[0].affected, rows)]
    lab.run(partial(measure, lab, it, seed) for seed in lab.seeds_up_to(SEEDS) for it in groups)
