"""The iterates of an iterative solver on one problem, timed with the clock paused between samples."""

from math import inf

from ..errors import InvalidInput
from ..portable.iterates import advance_iterates
from ..portable.usage import read_wall_clock
from .problem import Problem
from .solution import Solution
from .solver import Solver


class Trajectory:
    """`seconds` is the solver's time to reach its latest iterate, which is number `iteration_count`."""

    def __init__(
        self, solver: Solver, problem: Problem, seed: int | None = None, initial_solution: Solution | None = None
    ) -> None:
        self.solver, self.problem, self.seed, self.initial_solution = solver, problem, seed, initial_solution
        self.iteration_count, self.seconds = 0, 0.0
        self._iterates = solver.generate_iterates(problem, seed, initial_solution) if solver.is_generator else None
        self._latest: object = None

    def advance_to(self, iteration_count: int, timeout: float = inf) -> bool:
        """Returns whether there is a new iterate. A generator stops early if it ends or `seconds` reaches `timeout`.

        A solver with an iteration limit starts again from zero.
        """
        if self._iterates is None:
            start = read_wall_clock()
            self._latest = self.solver.call_function(self.problem, iteration_count, self.seed, self.initial_solution)
            self.iteration_count, self.seconds = iteration_count, read_wall_clock() - start
            return True
        count, seconds, latest = advance_iterates(
            self._iterates, iteration_count - self.iteration_count, timeout - self.seconds
        )
        if count:
            self._latest, self.iteration_count = latest, self.iteration_count + count
            self.seconds += seconds
        if not self.iteration_count:
            raise InvalidInput(f"{self.solver.name} ended without yielding a svmbench.Solution")
        return count > 0

    def get_iterate(self) -> Solution:
        return self.solver.convert_iterate(self._latest, self.problem)
