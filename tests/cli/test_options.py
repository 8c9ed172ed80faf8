"""The suite options that `run` and `check` share."""

import pytest
import typer

from svmbench.cli.options import add_suite_options


def parse_suite_options(command_line):
    app, calls = typer.Typer(), []

    @app.command()
    @add_suite_options
    def record_options(suite_options: dict):
        calls.append(suite_options)

    app(command_line.split(), standalone_mode=False)
    return calls[0]


def test_omitted_flags_override_nothing():
    assert parse_suite_options("") == {}


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("--data a --data b --solver s", {"data": ["a", "b"], "solvers": ["s"]}),
        ("--loss l2 -C 1 --C 2 --intercept none", {"loss": ["l2"], "C": [1, 2], "intercept": ["none"]}),
        ("--kernel poly --gamma auto", {"kernel": ["poly"], "gamma": ["auto"]}),
        ("--degree 2 --coef0 0", {"degree": [2], "coef0": [0]}),
        ("--label y --positive p --missing mean", {"label": "y", "positive": "p", "missing": "mean"}),
        ("--drop id --encode --scale minmax", {"drop": ["id"], "encode": True, "scale": "minmax"}),
        ("--test t --split 0.5 --subsample 9 --seed 0", {"test": "t", "split": 0.5, "subsample": [9], "seed": [0]}),
        ("--multiclass ovr --target 0.1 --repeat 2", {"multiclass": "ovr", "target": 0.1, "repeat": 2}),
        ("--timeout 0 --memory 4 --jobs 2 --threads 3", {"timeout": 0, "memory": 4, "jobs": 2, "threads": 3}),
        ("--scheduler address", {"scheduler": "address"}),
    ],
)
def test_flags_map_to_suite_keys(command_line, expected):
    assert parse_suite_options(command_line) == expected
