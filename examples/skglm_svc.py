from skglm import LinearSVC

import svmbench as sb


@sb.solver("skglm", intercepts={"none"})
def solve(problem, tol):
    model = LinearSVC(C=problem.C, tol=tol or 1e-4, fit_intercept=False).fit(problem.X, problem.y)
    return sb.Solution(alpha=model.dual_coef_, status="optimal" if model.stop_crit_ <= model.tol else "stopped")
