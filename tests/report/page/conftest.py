"""Real browsers without network access, and the reports that several modules open in them."""

import pytest
from helpers import iterative_solvers
from helpers.browser import BROWSER_NAMES, launch_browser
from helpers.synthetic_results import INJECTION_STRINGS, attach_random_details, make_random_results

import svmbench as sb
from svmbench.report.write import write_report

FAILING_PLUGIN = """
import svmbench as sb

@sb.solver("failing", kernels={"linear"})
def solve(problem, tol):
    print("pivot <b>7</b> is singular")
    raise ValueError("no factorisation")
"""


@pytest.fixture(scope="module", params=BROWSER_NAMES)
def browser(request):
    with launch_browser(request.param) as browser:
        yield browser


@pytest.fixture(scope="session")
def real_results(tmp_path_factory):
    """Equal rows make the support vectors optional, so LIBSVM and an interior-point method choose different ones."""
    directory = tmp_path_factory.mktemp("run")
    (directory / "failing.py").write_text(FAILING_PLUGIN)
    data = ["duplicated[n=40,d=2]", "duplicated[n=80,d=2]"]
    solvers = ["libsvm", "piqp", str(directory / "failing.py")]
    return sb.run(data=data, solvers=solvers, C=[0.1, 10], repeat=1, refine=False, out=directory / "results")


@pytest.fixture(scope="session")
def real_report(real_results):
    return real_results.path / "report.html"


@pytest.fixture(scope="session")
def iterative_report(tmp_path_factory):
    solvers = [f"{iterative_solvers.__file__}:even_seeds", "libsvm"]
    return (
        sb.run(data="overlap[n=60]", solvers=solvers, repeat=2, out=tmp_path_factory.mktemp("run")).path / "report.html"
    )


@pytest.fixture(scope="session")
def injection_report(tmp_path_factory):
    results = attach_random_details(make_random_results(INJECTION_STRINGS, INJECTION_STRINGS[:3]), row_count=8)
    return write_report(results, tmp_path_factory.mktemp("report"))
