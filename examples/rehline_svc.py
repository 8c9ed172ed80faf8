from rehline import plqERM_Ridge

import svmbench as sb


@sb.solver("rehline", intercepts={"none"}, weights=True)
def solve(problem, tol):
    limits = {"tol": tol, "max_iter": 1_000_000} if tol else {}
    model = plqERM_Ridge({"name": "svm"}, C=problem.C, **limits).fit(problem.X, problem.y, problem.weights)
    return sb.Solution(w=model.coef_, status="optimal" if model.converged_ else "stopped", iterations=model.n_iter_)
