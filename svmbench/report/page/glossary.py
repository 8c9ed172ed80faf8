"""The page's definitions, by topic. Each appears in its glossary, and wherever the page uses the term."""

GLOSSARY = {
    "Accuracy": {
        "gap": "The proved bound on how far a solution's objective is from the optimum, as a fraction of that "
        "objective. svmbench computes it from the data and the solution, and trusts nothing that the solver reports.",
        "target": "The gap that must be proved for the verdict optimal. Times are also given for looser targets.",
        "right": "Of a run: its verdict is optimal or infeasible.",
        "tolerance": "A solver's own stopping criterion, tol. svmbench tightens it until the target is proved.",
        "run": "One solver on one problem, with all its calls.",
        "call": "One execution of a solver on a problem, at one tolerance or at the library's defaults.",
        "status": "What a solver claims about its solution: optimal, stopped or infeasible. The verdict is what "
        "svmbench proved.",
        "false claim": "A claim of success for a solution that is wrong, or that breaks the solver's own tolerance.",
        "emulated": "Of a run: the library does not offer the loss, so svmbench reduces it to one that it does. "
        "Such a run is not scored.",
    },
    "Verdicts": {
        "optimal": "Of a run or a call: its solution is proved to be within the target.",
        "infeasible": "The problem has no solution, and the solver reported that.",
        "inaccurate": "A valid solution that is proved not to reach the target.",
        "wrong": "A malformed solution, a false claim about feasibility, or success claimed for a solution that is "
        "proved to be over 1% off, beyond what the solver's tolerance explains.",
        "undecided": "Of a run: the bounds are too wide to tell whether it reached the target. Of a row: float64 "
        "cannot tell its role.",
        "timeout": "The call exceeded the time limit.",
        "memory": "The call exceeded the memory limit.",
        "crash": "The solver's process died.",
        "error": "Of a run: the solver raised an exception. Of a row in only one support set: one solution "
        "contradicts the row's role.",
        "unsupported": "The solver does not offer this kind of problem. Such a run is not scored.",
    },
    "Speed": {
        "ranked": "Of a problem: it counts in comparisons of speed, as well as for correctness.",
        "reference solver": "The solver that speed ratios are relative to: among those shown, the one that solved "
        "the most ranked problems, and then the one with the least time.",
        "paired test": "A t-test on two solvers' times over the problems that both solved, corrected for all pairs "
        "of solvers. The page says “faster” only where this test supports it.",
    },
    "Problems": {
        "l1": "The hinge loss: a row that violates the margin costs C times its slack.",
        "l2": "The squared hinge loss: the cost grows with the square of the slack.",
        "hard": "The hard margin: no row may violate it, so there is a solution only if the classes are separable.",
        "w*": "The optimal weight vector, which is unique. w is a solver's own.",
        "α": "The multipliers of the dual problem, one for each training row. For regression, the page shows the "
        "signed difference of a row's two multipliers.",
        "primal": "The problem in w and b. Its objective is at least the optimum.",
        "dual": "The problem in α. Its objective is at most the optimum.",
        "RMSE": "The root mean squared error of a regression model.",
    },
    "Support vectors": {
        "support set": "A solution's support vectors: the rows whose α exceeds 1e-6 of the largest.",
        "role": "Whether a row is a support vector in all optimal solutions, in some or in none.",
        "essential": "The role of a row that is a support vector in every optimal solution.",
        "optional": "The role of a row that is a support vector in only some optimal solutions, so that two right "
        "solvers may differ on it.",
        "never": "The role of a row that is a support vector in no optimal solution.",
        "threshold": "A cause of a difference between support sets: the row's α is under 1% of the largest in both "
        "solutions, and on opposite sides of the cut-off.",
    },
}
# These are also ordinary words, so they count as terms only where they are a whole cell or label.
WHOLE_TEXT_TERMS = ("error", "memory", "never", "run")
