"""The commands on real tables, with no setting but the target.

Values go to `ridge` and classes to `bnn`. Each default run is made once, and serves every table.
"""

import traceback
import warnings
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.corpus_tables import Entry, entries
from benchmarks.draws import quantile_forest
from benchmarks.harness import sampled, spread
from nlsp_cli import api
from nlsp_cli.core import Array
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.table.dataset import load

SEEDS = range(5)  # the first is the default
SMALL_TABLE = 1_000
RACED_TABLES = 80
Facts = dict[str, Any]


def run(command: str, settings: dict[str, Any], entry: Entry) -> Facts:
    """What the command found and chose, and whatever went wrong."""
    command = command or ("bnn" if entry.classes else "ridge")
    facts: Facts = {"task": f"{command} {entry.name} --target {entry.target}"}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = api.compute(command, data=entry.path, target=entry.target, jobs=1, **settings)
        except api.InputError as error:
            facts["refusal"] = str(error)
        except Exception:
            facts["traceback"] = traceback.format_exc(limit=-2)
        else:
            facts |= result.findings | result.source.data
            facts |= {"ran": True, "dated": "time" in result.tables["predictions"]}
            facts["changed_values"] = facts["changed_values"] or None
    for each in caught:
        facts["warning"] = f"{each.filename}:{each.lineno}: {each.message}"
    return facts


def print_faults(runs: pd.DataFrame, kinds: tuple[str, ...] = ("traceback", "warning")) -> None:
    for kind in kinds:
        faults = runs.reindex(columns=["task", kind]).dropna()
        print(f"  {kind}: {len(faults)} of {len(runs)} runs")
        for task, text in faults.to_numpy():
            print(f"    {task}: {text}")


def runs_on(tables: list[Entry], command: str = "", **settings: Any) -> pd.DataFrame:
    return pd.DataFrame(spread(run, tables, command, settings), pd.Index(tables, object))


@cache
def default_runs() -> pd.DataFrame:
    return runs_on(sampled(entries()))


def ran(classes: bool, most_rows: float = np.inf) -> list[Entry]:
    tables = default_runs().dropna(subset="ran").index
    return [entry for entry in tables if entry.classes == classes and entry.rows <= most_rows]


def choices() -> None:
    runs = default_runs()
    done, classes = runs.dropna(subset="ran"), sum(entry.classes for entry in runs.index)
    print(f"\n{len(runs)} tasks, {len(runs) - classes} of values and {classes} of classes")
    print(f"  ran: {len(done)}; with a time column: {done.dated.mean():.1%}")
    for unit, share in done.held_out_by.value_counts(normalize=True).items():
        print(f"  held out by {unit}: {share:.1%}")
    print_faults(runs, ("refusal", "traceback", "warning", "changed_values"))


def steadiness() -> None:
    print(f"\nOver {len(SEEDS)} seeds, on every second task of up to {SMALL_TABLE:,} rows")
    for kind, classes in (("values", False), ("classes", True)):
        tables = ran(classes, SMALL_TABLE)[::2]
        others = [runs_on(tables, seed=seed) for seed in SEEDS[1:]]
        runs = pd.concat([default_runs().loc[tables], *others])
        by_table = runs.groupby("task")
        skills = by_table.skill.agg(["min", "max", "count"]).query(f"count == {len(SEEDS)}")
        changes = by_table.beats_baseline.nunique()[skills.index] > 1
        print(
            f"{kind}, {len(skills)} tables: the median range of skill is"
            f" {(skills['max'] - skills['min']).median():.3f};"
            f" the verdict changes in {changes.mean():.1%}"
        )
        print_faults(runs)


def print_coverage(rows: str, runs: pd.DataFrame) -> None:
    held = runs.reindex(columns=["coverage"]).coverage.dropna()
    print(f"  {rows}, {len(held)} tables: {held.mean():.1%}; under 80% in {(held < 0.8).sum()}")


def coverage() -> None:
    runs = default_runs().loc[ran(classes=False)]
    dated = runs[runs.dated.astype(bool)].index
    print("\nThe share of outcomes inside the 95% intervals")
    print_coverage("ridge, undated, out of fold", runs.drop(dated))
    for command in ("ridge", "committee"):
        last_fifths = runs_on(list(dated), command, test_fraction=0.2)
        print_coverage(f"{command}, dated, on the last fifth", last_fifths)
        print_faults(last_fifths)


def catboost_error(table: pd.DataFrame, observed: Array, folds: list[Array]) -> float:
    """It gets every column but the target: text as categories, and dates as numbers."""
    from catboost import CatBoostRegressor

    inputs, misses = table.copy(), []
    for name in inputs.select_dtypes(exclude="number"):
        dates = pd.to_datetime(inputs[name].astype(str), format="ISO8601", errors="coerce")
        inputs[name] = dates.astype("int64") if dates.notna().all() else inputs[name].map(str)
    categories = list(inputs.select_dtypes(exclude="number"))
    for held in folds:
        model = CatBoostRegressor(verbose=0, thread_count=1, allow_writing_files=False)
        model.fit(inputs[~held], observed[~held], cat_features=categories)
        misses.append(model.predict(inputs[held], thread_count=1) - observed[held])
    return np.mean(np.concatenate(misses) ** 2)


def forest_crps(table: pd.DataFrame, observed: Array, folds: list[Array]) -> float:
    inputs = pd.get_dummies(table).astype(float)
    inputs = inputs.fillna(inputs.median()).to_numpy()
    made = [quantile_forest(inputs[~held], observed[~held], inputs[held]) for held in folds]
    return np.mean(np.concatenate([each.crps(observed[held]) for each, held in zip(made, folds)]))


def committee_beside_peers(entry: Entry) -> Facts:
    """On the same rows and folds. The forest is for undated tables, and gets our predictors."""
    facts = run("committee", {}, entry)
    if "ran" not in facts:
        return facts
    data = load(TableParams(data=entry.path, target=entry.target))
    table = pd.read_csv(entry.path).drop(columns=entry.target).iloc[data.train.rows - 1]
    table.columns = [" ".join(name.split()) for name in table]  # as nlsp reads them
    observed, folds = data.train.sample.targets, [data.folds == fold for fold in data.tested_folds]
    facts["error ratio"] = facts["test_error"] / catboost_error(table, observed, folds)
    if not facts["dated"]:
        inputs = table[facts["predictors"]]
        facts["CRPS ratio"] = facts["crps"] / forest_crps(inputs, observed, folds)
    return facts


def committee() -> None:
    small = [entry for entry in entries() if not entry.classes and entry.rows <= SMALL_TABLE]
    tables = sampled(small[:: len(small) // RACED_TABLES][:RACED_TABLES])
    runs = pd.DataFrame(spread(committee_beside_peers, tables), [each.name for each in tables])
    print(f"\ncommittee on {len(tables)} tables of up to {SMALL_TABLE:,} rows, on the same folds")
    for column, peer in (("error ratio", "CatBoost"), ("CRPS ratio", "a quantile forest")):
        ratios = runs[column].dropna()
        print(
            f"  {column} to {peer}: median {ratios.median():.2f}; wins {(ratios < 1).sum()} of"
            f" {len(ratios)}; worst {ratios.max():.2f}, on {ratios.idxmax()}"
        )
    print_coverage("95% intervals, undated", runs.dropna(subset="CRPS ratio"))
    print_faults(runs, ("refusal", "traceback", "warning"))


PARTS = [choices, steadiness, coverage, committee]
