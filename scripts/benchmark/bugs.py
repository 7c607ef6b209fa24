"""stdfuzz's time to each published bug."""

from functools import partial

from .campaign import campaign
from .lab import Lab
from .rows import ROWS
from .rows import releases_of
from .rows import rows_of

LIMIT_S = 20 * 60
SEEDS = 5


def measure(lab: Lab, release: str, seed: int) -> None:
    limit_s, rows = lab.limit_s or LIMIT_S, rows_of(release)
    key = f"{lab.build}/bugs/{limit_s:g}s/{release}-{seed}"
    lab.once(
        key, lambda: campaign(lab, lab.fresh(key), release, rows, seed, limit_s, stops_early=True)
    )


def run(lab: Lab) -> None:
    releases = [it for it in releases_of(ROWS) if lab.wants(it, rows_of(it))]
    lab.run(partial(measure, lab, it, seed) for seed in lab.seeds_up_to(SEEDS) for it in releases)
