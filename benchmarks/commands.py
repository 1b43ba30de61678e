"""Whole commands as a user types them: the wall's time on all the cores, with folds and figures."""

from benchmarks.growth import ON_RECORDS, ON_TABLES, daily
from benchmarks.harness import NLSP, command, cores, sampled, scratch

SHAPES = [(800, 4), (8_000, 7)]  # a usual station record has 8,000 rows of eight columns
CHECKPOINTS = [f"checkpoint {name}" for name in ("4.1", "4.2", "4.3", "challenge")]


def demonstrations() -> None:
    print(f"\nSeconds on {cores()} cores, with no data given")
    for words in sampled(["--help", *CHECKPOINTS, "all-figures"]):
        seconds = command(NLSP, *words.split(), repeats=1 if words == "all-figures" else 3)
        print(f"  {words:24}{seconds:6.2f}")


def on_files() -> None:
    paths = [scratch(f"daily-{rows}.csv") for rows, _ in SHAPES]
    for path, shape in zip(paths, SHAPES):
        daily(*shape).to_csv(path, index=False, float_format="%.4f")
    print(f"\nSeconds on {cores()} cores, by rows × predictors")
    print(f"  {'':24}" + "".join("{:8,} × {}".format(*shape) for shape in SHAPES))
    for words in sampled(ON_TABLES + ON_RECORDS):
        times = [command(NLSP, *words.split(), "--data", path, "--target", "y") for path in paths]
        print(f"  {words:24}" + "".join(f"{seconds:12.1f}" for seconds in times))


PARTS = [demonstrations, on_files]
