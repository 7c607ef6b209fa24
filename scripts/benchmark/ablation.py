"""The same campaigns with each part of the search switched off in turn."""

from functools import partial

from .campaign import campaign
from .lab import Lab
from .rows import rows_of

LIMIT_S = 60
SEEDS = 3
RELEASES = ["3.13.3", "3.13.9", "3.13.12"]
LACKING = ["nothing", "structure", "coverage", "comparisons", "outcomes"]


def measure(lab: Lab, release: str, lacking: str, seed: int) -> None:
    limit_s, rows = lab.limit_s or LIMIT_S, rows_of(release)
    key = f"{lab.build}/ablation/{limit_s:g}s/{release}-{lacking}-{seed}"
    options = [] if lacking == "nothing" else ["--without", lacking]
    lab.once(
        key, lambda: campaign(lab, lab.fresh(key), release, rows, seed, limit_s, options=options)
    )


def run(lab: Lab) -> None:
    releases = [it for it in RELEASES if lab.wants(it, rows_of(it))]
    lab.run(
        partial(measure, lab, release, lacking, seed)
        for seed in lab.seeds_up_to(SEEDS)
        for release in releases
        for lacking in LACKING
    )
