"""The data types that every layer shares: Problem, StandardForm, Solution, Solver, Dataset and the verdicts."""
