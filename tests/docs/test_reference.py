"""docs/api.md covers every public name, and docs/commands.md every command and flag."""

import dataclasses
import inspect
import re
from annotationlib import Format
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer

import svmbench as sb
from svmbench.cli.app import app

DOCS = Path(__file__).parents[2] / "docs"
IMPORT_PATHS = [
    "svmbench.testing.assert_optimal",
    "svmbench.datasets.planted.plant",
    "svmbench.regression.asv.asv_suite",
    "svmbench.report.summary.Summary",
    "svmbench.report.write.write_report",
    "svmbench.study.published.compare_published",
    "svmbench.harness.events.Event",
]
# Each public object, by the name that api.md gives it.
PUBLIC_OBJECTS = {f"sb.{name}": getattr(sb, name) for name in sb.__all__}
PUBLIC_OBJECTS |= {path: resolve_name(path) for path in IMPORT_PATHS}
# Parameters and dataclass fields are found by introspection. Methods and properties are listed, because these
# classes also have some that only svmbench uses.
PUBLIC_MEMBERS = {
    "sb.CertifiedSVC": "fit predict decision_function coef_",
    "sb.Dataset": "describe take",
    "sb.Optimum": "rows",
    "sb.Problem": "n d is_sparse settings costs box ridge gram take replace",
    "sb.Results": "solution output",
    "sb.Solution": "decision_function predict",
    "sb.Solver": "label with_options",
    "svmbench.report.summary.Summary": (
        "times comparisons solvers failures false_claims default_accuracy success_rates overheads not_unique supports "
        "growth structural_risk"
    ),
}
COMMANDS = typer.main.get_command(app).commands


def read_sections(page_name, marker):
    """Return the text under each heading that starts with `marker`, by heading."""
    text = (DOCS / page_name).read_text(encoding="utf-8")
    return dict(re.findall(rf"^{marker} ([^\n]+)\n(.*?)(?=^#|\Z)", text, flags=re.DOTALL | re.MULTILINE))


API_SECTIONS = read_sections("api.md", "###")
COMMAND_SECTIONS = read_sections("commands.md", "##")


def find_code_words(text):
    return set(re.findall(r"[\w.-]+", " ".join(re.findall(r"`([^`]+)`", text))))


def find_api_section(name):
    """Return the section that documents `name`: the one under its heading, or else the one that mentions it."""
    sections = [API_SECTIONS.get(name.rpartition(".")[2], ""), *API_SECTIONS.values()]
    return next((section for section in sections if name in find_code_words(section)), "")


def get_parameter_names(function):
    try:
        parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    except ValueError:  # an exception class with no constructor of its own
        return set()
    variadic_kinds = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    return {parameter.name for parameter in parameters if parameter.kind not in variadic_kinds} - {"self"}


def get_field_names(instance):
    return {field.name for field in dataclasses.fields(instance)}


def assert_documented(names, section):
    assert {name for name in names if not name.startswith("_")} - find_code_words(section) == set()


def get_flags(command):
    names = (name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts))
    return {name for name in names if name.startswith("-")}


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_public_name_and_parameters_are_documented(name):
    section = find_api_section(name)
    assert section
    assert_documented(get_parameter_names(PUBLIC_OBJECTS[name]), section)


@pytest.mark.parametrize("name", PUBLIC_MEMBERS)
def test_public_members_exist_and_are_documented(name):
    for member_name in PUBLIC_MEMBERS[name].split():
        member = getattr(PUBLIC_OBJECTS[name], member_name)
        parameter_names = get_parameter_names(member) if inspect.isfunction(member) else set()
        assert_documented({member_name, *parameter_names}, find_api_section(name))


def test_fields_of_returned_objects_are_documented():
    planted = PUBLIC_OBJECTS["svmbench.datasets.planted.plant"](6, 2)
    assert_documented(get_field_names(planted), API_SECTIONS["plant"])

    problem = planted.problem
    verification = sb.verify(sb.Solution(w=planted.w, b=planted.b_interval[0]), problem.X, problem.y, C=problem.C)
    assert_documented(get_field_names(verification) - get_field_names(sb.Certificate), API_SECTIONS["Verification"])


def test_documented_names_exist():
    names = {word for word in find_code_words("".join(API_SECTIONS.values())) if word.startswith(("sb.", "svmbench."))}
    assert names == PUBLIC_OBJECTS.keys()


@pytest.mark.parametrize("name", COMMANDS)
def test_documented_flags_equal_command_flags(name):
    """A command's flags are in the first column of its own table, or of the shared tables that it links to."""
    section = COMMAND_SECTIONS[name]
    shared_headings = [anchor.replace("-", " ").capitalize() for anchor in re.findall(r"\]\(#(\w+-options)\)", section)]
    text = section + "".join(COMMAND_SECTIONS[heading] for heading in shared_headings)
    first_column = " ".join(re.findall(r"^\| (.*?) \|", text, flags=re.MULTILINE))
    assert f"`svmbench {name}" in section
    assert {word for word in find_code_words(first_column) if word.startswith("-")} == get_flags(COMMANDS[name])
