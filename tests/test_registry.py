import inspect

import pytest
from helpers.faulty_solvers import make_two_point_problem

import svmbench as sb
from svmbench.registry import BrokenPlugin, find_solver, find_solvers, get_plugin_file, parse_spec

TWO_SOLVER_PLUGIN = """
import svmbench as sb

@sb.solver("one")
def one(problem, tol, size=1): return sb.Solution(w=[size])

@sb.solver("two")
def two(problem, tol): return sb.Solution(w=[2])
"""


@pytest.mark.parametrize(
    ("spec", "parsed", "file"),
    [
        ("smo", ("smo", {}), None),
        ("cvxpy[solver=SCS, eps=1e-3,on=true]", ("cvxpy", {"solver": "SCS", "eps": 1e-3, "on": True}), None),
        ("a[1]/b.py:c[sizes=(1,2)]", ("a[1]/b.py:c", {"sizes": (1, 2)}), "a[1]/b.py"),
    ],
)
def test_parse_spec(spec, parsed, file):
    assert (parse_spec(spec), get_plugin_file(spec)) == (parsed, file)


def test_plugin_file_with_several_solvers_reloaded_after_edit(tmp_path):
    path = tmp_path / "plugins.py"
    path.write_text(TWO_SOLVER_PLUGIN)
    assert [solver.name for solver in find_solvers(path)] == ["one", "two"]
    assert sb.solve(make_two_point_problem(), f"{path}:one[size=3]").w == [3]
    with pytest.raises(sb.SvmbenchError, match="pick one"):
        find_solver(path)
    path.write_text(TWO_SOLVER_PLUGIN.replace("[2]", "[4]"))
    assert sb.solve(make_two_point_problem(), f"{path}:two").w == [4]


def test_import_error_names_cause(tmp_path):
    (tmp_path / "broken.py").write_text("import no_such_library")
    with pytest.raises(BrokenPlugin, match="no_such_library"):
        find_solver(tmp_path / "broken.py")


def test_undeclared_loss_unsupported():
    minimal = sb.solver("minimal")(lambda problem, tol: sb.Solution(w=[1]))
    with pytest.raises(sb.Unsupported, match="loss 'l2'"):
        sb.solve(make_two_point_problem().replace(loss="l2"), minimal)


def test_option_choices_validated_before_call():
    with_choices = sb.solver("with_choices", choices={"rule": ["First", "second"]})(
        lambda problem, tol, rule="second": sb.Solution(w=[1], message=rule)
    )
    assert sb.solve(make_two_point_problem(), with_choices, rule="first").message == "First"
    with pytest.raises(sb.SvmbenchError, match="unknown with_choices rule 'secnd'; did you mean 'second'"):
        with_choices.with_options(rule="secnd")


def test_invalid_declaration_rejected():
    with pytest.raises(sb.SvmbenchError, match="needs a name"):
        sb.solver(lambda problem, tol: sb.Solution())
    with pytest.raises(sb.SvmbenchError, match=r"must take \(problem, tol\)"):
        sb.solver("short")(lambda problem: sb.Solution())


def test_unresolved_annotations_allowed(tmp_path):
    (tmp_path / "typed.py").write_text(
        TWO_SOLVER_PLUGIN.replace("problem, tol, size=1", "problem: Unseen, tol, size: Unseen = 1")
    )
    assert sb.solve(make_two_point_problem(), f"{tmp_path}/typed.py:one", size=3).w == [3]


def test_public_functions_have_signatures():
    functions = [value for name in sb.__all__ if inspect.isfunction(value := getattr(sb, name))]
    assert functions and all(inspect.signature(function).parameters for function in functions)
