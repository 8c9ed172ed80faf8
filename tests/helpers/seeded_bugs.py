"""Realistic bugs of SVM solvers, each an edit (old text, new text) to textbook_smo.py or textbook_formulations.py."""

from pathlib import Path

CORRECT_SOLVER_PATH = Path(__file__).with_name("textbook_smo.py")
FORMULATIONS_SOLVER_PATH = Path(__file__).with_name("textbook_formulations.py")
INTERCEPT_CODE = "b = (score[i] + score[j]) / 2"
COSTS_CODE = "costs = problem.C * problem.weights"
GRAM_CODE = "K = compute_kernel_matrix(problem)"
LINEAR_KERNEL_CODE = "    return X @ X.T"
CURVATURE_CODE = "max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)"
SOLUTION_ARGUMENTS = "alpha=alpha, b=b"
W_ARGUMENT = 'w=(alpha * y) @ problem.X if problem.kernel == "linear" else None'

# Held out: written before the conformance cases, and not adapted to them.
HELD_OUT_BUGS = {
    "rho_for_b": (SOLUTION_ARGUMENTS, "alpha=alpha, b=-b"),
    "b_forgotten": (SOLUTION_ARGUMENTS, "alpha=alpha"),
    "b_from_all_support_vectors": (INTERCEPT_CODE, "b = score[alpha > 0].mean()"),
    "b_nan_without_free_rows": (INTERCEPT_CODE, "b = score[(alpha > 0) & (alpha < box)].mean()"),
    "b_zero_without_free_rows": (
        INTERCEPT_CODE,
        "free = (alpha > 0) & (alpha < box); b = score[free].mean() if free.any() else 0",
    ),
    "b_from_the_extreme_rows": (INTERCEPT_CODE, "f = y - score; b = -(f[y > 0].min() + f[y < 0].max()) / 2"),
    "c_doubled": (COSTS_CODE, "costs = 2 * problem.C * problem.weights"),
    "c_over_n": (COSTS_CODE, "costs = problem.C / n * problem.weights"),
    "c_inverted": (COSTS_CODE, "costs = problem.weights / problem.C"),
    "c_ignored": (COSTS_CODE, "costs = 1.0 * problem.weights"),
    "weights_ignored": (COSTS_CODE, "costs = np.full(n, problem.C)"),
    "weights_normalised": (COSTS_CODE, "costs = problem.C * problem.weights / problem.weights.mean()"),
    "l2_without_the_half": ("np.diag(1 / costs)", "np.diag(0.5 / costs)"),
    "l2_keeps_the_box": ("np.full(n, np.inf)", "costs"),
    "signed_multipliers": (SOLUTION_ARGUMENTS, "alpha=alpha * y, b=b"),
    "multipliers_grouped_by_class": (
        SOLUTION_ARGUMENTS,
        f'alpha=alpha[np.argsort(y, kind="stable")], {W_ARGUMENT}, b=b',
    ),
    "only_support_multipliers": (SOLUTION_ARGUMENTS, "alpha=alpha[alpha > 0], b=b"),
    "small_multipliers_dropped": (SOLUTION_ARGUMENTS, "alpha=np.where(alpha > 1e-5, alpha, 0), b=b"),
    "w_without_labels": (SOLUTION_ARGUMENTS, f"{SOLUTION_ARGUMENTS}, {W_ARGUMENT.replace('(alpha * y)', 'alpha')}"),
    "first_label_is_positive": ("y, n = problem.y,", "y, n = problem.y * problem.y[0],"),
    "last_row_never_chosen": (
        "        i, j = ",
        "        can_increase[-1] = can_decrease[-1] = False\n        i, j = ",
    ),
    "gives_up_on_zero_curvature": (
        CURVATURE_CODE,
        "K[i, i] + K[j, j] - 2 * K[i, j]\n        if curvature <= 0:\n"
        '            status = "optimal"\n            break',
    ),
    "success_at_the_iteration_limit": ('"stopped"\n    for _ in range(5000)', '"optimal"\n    for _ in range(100)'),
    "tolerance_ignored": ("tol = tol or 1e-3", "tol = 1e-2"),
    "single_precision_kernel": (GRAM_CODE, f"{GRAM_CODE}.astype(np.float32).astype(float)"),
    "jitter_on_the_diagonal": (GRAM_CODE, f"{GRAM_CODE} + 1e-4 * np.eye(n)"),
    "gamma_as_one_over_two_sigma_squared": ("-problem.gamma * distances", "-problem.gamma * distances / 2"),
    "distance_not_squared": ("-problem.gamma * distances", "-problem.gamma * np.sqrt(distances)"),
    "coef0_always_one": ("+ problem.coef0", "+ 1"),
    "centred_without_moving_b": (LINEAR_KERNEL_CODE, "    X = X - X.mean(axis=0)\n" + LINEAR_KERNEL_CODE),
}
RETURN_CODE = f"return sb.Solution({SOLUTION_ARGUMENTS}, status=status)"
ADDITIONAL_BUGS = {
    "intercept_penalised": (RETURN_CODE, 'return sb.solve(problem.replace(intercept="penalized"), "smo", tol)'),
    "c_off_by_a_thousandth": (COSTS_CODE, "costs = 1.001 * problem.C * problem.weights"),
    "c_clamped": (COSTS_CODE, "costs = max(problem.C, 1e-4) * problem.weights"),
    "b_rounded": (SOLUTION_ARGUMENTS, "alpha=alpha, b=round(b, 3)"),
    "no_default_tolerance": ("tol = tol or 1e-3", "tol = min(tol, 1e-3)"),
    "division_by_zero_curvature": ("/ curvature,", "* (1 / float(K[i, i] + K[j, j] - 2 * K[i, j])),"),
    "endless_on_zero_curvature": (
        "        max_step_i =",
        "        while curvature <= 1e-12:\n            pass\n        max_step_i =",
    ),
    "segfault_on_an_empty_row": (GRAM_CODE, f'{GRAM_CODE}; K.any(axis=1).all() or __import__("ctypes").string_at(0)'),
    "kernel_cached_by_shape": (
        GRAM_CODE,
        "K = globals().setdefault(str((problem.kernel, n)), compute_kernel_matrix(problem))",
    ),
    "sparse_values_taken_as_one": ("problem.X.toarray()", "(problem.X != 0).toarray() * 1.0"),
    "rows_past_128_never_chosen": (
        "        i, j = ",
        "        can_increase[128:] = can_decrease[128:] = False\n        i, j = ",
    ),
}
BUGS = HELD_OUT_BUGS | ADDITIONAL_BUGS

TOTAL_CODE = "total = nu * weights.sum()"
LEVEL_CODE = "b = np.mean(levels)"
# Held out: written before the cases of these formulations.
HELD_OUT_FORMULATION_BUGS = {
    "svr_dual_coef_negated": (
        "dual_coef=beta",
        'dual_coef=-beta if problem.formulation.endswith("svr") else beta',
    ),
    "epsilon_as_tube_width": ("problem.nu, problem.epsilon", "problem.nu, problem.epsilon / 2"),
    "zero_epsilon_taken_as_default": ("problem.nu, problem.epsilon", "problem.nu, problem.epsilon or 0.1"),
    "nu_svr_sum_without_c": ("problem.C * total / 2", "min(total, costs.sum()) / 2"),
    "weights_left_out_of_the_sum": (TOTAL_CODE, "total = nu * min(n, weights.sum())"),
    "one_class_sum_truncated": ("fill_multipliers(weights, total)", "fill_multipliers(weights, max(1, int(total)))"),
    "nu_level_from_one_sign": (LEVEL_CODE, "b = levels[0]"),
    "level_infinite_with_all_at_bound": ("ends[np.isfinite(ends)].mean()", "ends.mean()"),
}
PARAMETERS_CODE = "problem.nu, problem.epsilon"
RESULT_CODE = "dual_coef=beta, b=b"
ADDITIONAL_FORMULATION_BUGS = {
    "epsilon_ignored": (PARAMETERS_CODE, "problem.nu, 0.0"),
    "epsilon_left_out_of_b": (LEVEL_CODE, f'{LEVEL_CODE} + problem.settings.get("epsilon", 0)'),
    "svr_dual_coef_unsigned": ("dual_coef=beta", "dual_coef=np.abs(beta) if len(rows) > problem.n else beta"),
    "svr_c_over_n": ("n), problem.C * weights", "n), problem.C / n * weights"),
    "svr_targets_cast_to_integers": ("problem.n, problem.y,", "problem.n, problem.y.astype(int),"),
    "nu_svc_sum_halved_twice": ("weights[rows], total / 2", "weights[rows], total / 4"),
    "nu_svc_b_not_divided_by_rho": (
        "dual_coef=beta",
        'dual_coef=beta / (np.ptp(levels) / 2 or 1) if problem.formulation == "nu-svc" else beta',
    ),
    "nu_not_multiplied_by_n": (TOTAL_CODE, "total = nu * weights.mean()"),
    "one_class_scaled_to_unit_sum": (
        RESULT_CODE,
        'dual_coef=beta / (scale := beta.sum() if problem.formulation == "one-class" else 1), b=b / scale',
    ),
    "one_class_rho_for_b": (RESULT_CODE, 'dual_coef=beta, b=-b if problem.formulation == "one-class" else b'),
    "weights_left_out_of_the_bounds": (
        "weights, fill_multipliers(weights, total)",
        "np.ones(n), fill_multipliers(np.ones(n), total)",
    ),
}
FORMULATION_BUGS = HELD_OUT_FORMULATION_BUGS | ADDITIONAL_FORMULATION_BUGS

L2_CODE = '    if problem.loss == "l2":'
FLOAT32_CODE = """
def round_to_float32(solve):
    def solve_rounded(problem, tol):
        solution = solve(problem.replace(X=problem.X.astype(np.float32)), tol)
        values = {name: getattr(solution, name) for name in ("alpha", "dual_coef", "w", "b")}
        rounded = {name: np.float32(value) for name, value in values.items() if value is not None}
        return sb.Solution(**rounded, status=solution.status)

    return solve_rounded
"""


def convert_to_float32(source):
    """A textbook solver that declares float32, and rounds X, the kernel values and its solution to it."""
    for old_text, new_text in (
        ("weights=True", 'weights=True, precision="float32"'),
        ("def solve(problem, tol):", "@round_to_float32\ndef solve(problem, tol):"),
        (L2_CODE, f"    K = K.astype(np.float32).astype(float)\n{L2_CODE}"),
        ("@sb.solver(", f"{FLOAT32_CODE}\n\n@sb.solver("),
    ):
        assert source.count(old_text) == 1, old_text
        source = source.replace(old_text, new_text)
    return source


def write_seeded_bug(name, directory, precision="float64"):
    """Write the solver with the bug `name` into `directory`, and return its path."""
    old_text, new_text = (BUGS | FORMULATION_BUGS)[name]
    source = (CORRECT_SOLVER_PATH if name in BUGS else FORMULATIONS_SOLVER_PATH).read_text()
    assert source.count(old_text) == 1, name
    source = source.replace(old_text, new_text)
    path = Path(directory, f"{name}.py")
    path.write_text(convert_to_float32(source) if precision == "float32" else source)
    return path
