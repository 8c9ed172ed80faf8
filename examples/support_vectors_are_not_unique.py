"""On spambase, two correct solvers find the same w with different support vectors."""

import svmbench as sb

data = sb.load("spambase")
problem = sb.Problem(data.X, data.y, loss="l1", C=1.0)

optimum = sb.analyze(problem)
print(f"The optimum is {optimum.objective:.12g}, proved to a gap of {optimum.certificate.gap:.0e}.")
print(optimum.rows().role.value_counts().to_string(), end="\n\n")

solutions = {name: sb.solve(problem, name, tol=1e-10) for name in ("smo", "piqp")}
for name, solution in solutions.items():
    certificate = sb.certify(problem, solution)
    print(f"{name}: gap {certificate.gap:.0e}, {certificate.n_free + certificate.n_bounded} support vectors")

pair = sb.compare(problem, solutions, optimum).iloc[0]
print(f"\nTheir w are {pair.w_distance:.0e} apart; the certificates allow {pair.w_bound:.0e}.")
print(f"Their support sets differ on {pair.n_differ} rows: {pair.n_optional} optional, {pair.n_error} in error.")
