"""A constructor for each of ipm's Newton systems, by name."""

from svmbench.solvers.common.constraint_matrix import (
    DenseConstraintMatrix,
    ReflectedConstraintMatrix,
    SparseConstraintMatrix,
)
from svmbench.solvers.ipm.conjugate_gradient import ConjugateGradientSystem
from svmbench.solvers.ipm.gram import GramSystem
from svmbench.solvers.ipm.newton import NormalEquations, TruncatedNormalEquations
from svmbench.solvers.ipm.refinement import RefinedNormalEquations

SYSTEMS = {
    "dense": lambda problem: NormalEquations(problem, DenseConstraintMatrix(problem)),
    "reflected": lambda problem: NormalEquations(problem, ReflectedConstraintMatrix(problem)),
    "sparse": lambda problem: NormalEquations(problem, SparseConstraintMatrix(problem)),
    "truncated": lambda problem: TruncatedNormalEquations(problem, SparseConstraintMatrix(problem)),
    "refined": lambda problem: RefinedNormalEquations(problem, DenseConstraintMatrix(problem)),
    "gram": GramSystem,
    "conjugate_gradient": lambda problem: ConjugateGradientSystem(problem, max_iterations=1e4),
}
