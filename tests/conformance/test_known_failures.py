import subprocess
import sys
from xml.etree import ElementTree

import pytest

import svmbench as sb
from svmbench.conformance import exports
from svmbench.conformance.case import ConformanceCase
from svmbench.conformance.case_result import CaseOutcome, CaseResult
from svmbench.conformance.coverage import get_inconclusive_reason
from svmbench.conformance.failure_report import FailureReport
from svmbench.conformance.known_failures import KnownFailuresFile, mark_known_failure
from svmbench.conformance.session import run_conformance
from svmbench.conformance.session_result import ConformanceResult

PROBLEM = sb.Problem([[0], [1]], [-1, 1])
# The sign of b is wrong on the problems whose row count is in the tuple.
PLUGIN = """
import svmbench as sb
@sb.solver("mine", losses={"l1"}, kernels={"linear"})
def solve(problem, tol):
    solution = sb.solve(problem, "ipm", tol)
    return sb.Solution(alpha=solution.alpha, b=-solution.b) if problem.n in %r else solution
"""


def make_result(name, outcome, condition="primal optimality", **fields):
    return CaseResult(ConformanceCase(name, PROBLEM), CaseOutcome(outcome), condition, **fields)


def read_text_as_file(directory, text):
    (directory / "known.txt").write_text(text, encoding="utf-8")
    return KnownFailuresFile.read(directory / "known.txt")


def run_module(directory, *arguments):
    return subprocess.run([sys.executable, "-m", *arguments], cwd=directory, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("listed", "outcome", "condition", "strict", "expected_status", "expected_note"),
    [
        ("wrong", "wrong", "status", False, 0, ""),
        ("", "stalled", "status", False, 0, ""),
        ("stalled", "wrong", "status", False, 1, "was stalled, and is now wrong"),
        ("stalled", "wrong", "no hang", False, 0, ""),
        ("wrong", "right", "", False, 0, "now passes"),
        ("wrong", "imprecise", "status", False, 0, "now passes"),
        ("wrong", "imprecise", "status", True, 0, ""),
        ("imprecise", "imprecise", "status", False, 0, ""),
        ("imprecise", "stalled", "status", True, 1, "is now stalled"),
        ("wrong", "unconverged", "", False, 0, ""),
        ("wrong", "skipped", "", False, 0, ""),
    ],
)
def test_outcome_of_listed_case(listed, outcome, condition, strict, expected_status, expected_note, tmp_path):
    entries = read_text_as_file(tmp_path, f"[mine]\na/b {listed}\n").get_entries("mine")
    result = mark_known_failure(make_result("a/b", outcome, condition), entries, strict)
    conformance = ConformanceResult("mine", [result], [], 0, None, strict, entries)
    assert conformance.status == expected_status
    assert bool(conformance.notes) == bool(expected_note) and expected_note in "".join(conformance.notes)


def test_update_edits_only_decided_entries_of_one_solver(tmp_path):
    text = (
        "# top\n[mine[a=1]]  # see [x]\nworse stalled   # reason\n# between\ntimed-out wrong # slow\nnot-run\n"
        "fixed wrong # obsolete\n\n# about other\n[other]\nfixed wrong\n"
    )
    outcomes = {"worse": "wrong", "timed-out": "unconverged", "fixed": "right", "z": "stalled", "b": "wrong"}
    results = [make_result(*item) for item in {**outcomes, "slow": "unconverged"}.items()]
    expected = text.replace("worse stalled", "worse  wrong").replace(
        "fixed wrong # obsolete", "b  wrong  # primal optimality\nz  stalled  # primal optimality"
    )
    for previous_text in (text, expected):
        read_text_as_file(tmp_path, previous_text).write_update("mine[a=1]", results, strict=False)
        assert (tmp_path / "known.txt").read_text() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a/b wrong\n", r"line 1: expected \[solver\]"),
        ("[mine]\n\na/b worng\n", "line 3: expected a case name"),
        ("[mine]\n[other\n", "line 2: expected a case name"),
        ("[mine]\na/b\na/b stalled\n", "line 3: a/b is listed twice"),
    ],
)
def test_malformed_file_is_refused(text, message, tmp_path):
    with pytest.raises(sb.SvmbenchError, match=message):
        read_text_as_file(tmp_path, text)


def test_missing_file_is_refused(tmp_path):
    with pytest.raises(sb.SvmbenchError, match="there is no known-failures file"):
        run_conformance("ipm", known_failures=tmp_path / "known.txt")
    with pytest.raises(sb.SvmbenchError, match="--update needs --known-failures"):
        run_conformance("ipm", update=True)


@pytest.mark.parametrize(("outcome", "is_conclusive"), [("wrong", True), ("unconverged", False)])
def test_only_decided_known_failures_count_as_coverage(outcome, is_conclusive):
    results = [make_result("a", "right"), make_result("b", outcome, is_known=True)]
    assert (get_inconclusive_reason(results) is None) == is_conclusive


def test_exports_escape_text_and_mark_inconclusive_run():
    failed = ConformanceResult("<a>", [make_result("x", "wrong", detail="b|\x00c")], [], 0, None)
    inconclusive = ConformanceResult("b", [make_result("x", "unconverged")], [], 0, "too few")
    suite = ElementTree.fromstring(exports.format_junit([failed, inconclusive]))[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "1", "1"]
    markdown = exports.format_markdown([failed, inconclusive])
    assert r"\<a\> does not conform" in markdown and r"| wrong | x | b\| c |" in markdown


@pytest.mark.slow
def test_command_and_marker_accept_only_listed_failures(tmp_path):
    conform = ["svmbench", "conform", "mine.py", "--known-failures", "known.txt", "--budget", "0.5", "--timeout", "20"]
    (tmp_path / "mine.py").write_text(PLUGIN % ((24,),))
    assert run_module(tmp_path, *conform, "--update").returncode == 0
    listed_count = len(KnownFailuresFile.read(tmp_path / "known.txt").get_entries("mine"))
    assert listed_count > 8  # the limit on new failures
    process = run_module(tmp_path, *conform, "--junit", "ci/junit.xml")
    assert process.returncode == 0 and "mine conforms except for its known failures" in process.stdout
    suite = ElementTree.parse(tmp_path / "ci/junit.xml").getroot()[0]
    assert suite.get("failures") == "0" and int(suite.get("skipped")) >= listed_count

    (tmp_path / "test_mine.py").write_text(
        "import pytest\n@pytest.mark.conform('mine.py', known_failures='known.txt', random=0, timeout=20)\n"
        "def test_it(conformance): conformance()\n"
    )
    process = run_module(tmp_path, "pytest", "-q")
    assert process.returncode == 0 and "xfailed" in process.stdout and "xpassed" not in process.stdout

    (tmp_path / "mine.py").write_text(PLUGIN % ((150,),))
    process = run_module(tmp_path, *conform, "--markdown", "summary.md")
    assert process.returncode == 1 and "known failure input/plain/l1-linear now passes" in process.stdout
    assert "| wrong | input/150-rows/l1-linear |" in (tmp_path / "summary.md").read_text()

    with (tmp_path / "known.txt").open("a") as file:
        file.write("input/150-rows/l1-linear  stalled\n")
    process = run_module(tmp_path, "pytest", "-q", "-k", "plain or 150-rows")
    assert "1 failed" in process.stdout and "test_it[input/plain/l1-linear] now passes" in process.stdout


def test_failure_is_labelled_with_what_happened(tmp_path):
    result = make_result("a/b", "wrong", "no crash", detail="SIGSEGV")
    read_text_as_file(tmp_path, "").write_update("mine", [result], strict=False)
    assert "a/b  wrong  # crash\n" in (tmp_path / "known.txt").read_text()
    assert "broken       crash: SIGSEGV" in str(FailureReport(result, None, PROBLEM.n))
