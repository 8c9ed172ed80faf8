// Compares the speed of the solvers that are shown. Python has computed each pair's statistics; what depends on the set
// of solvers follows speed.py and `estimate_ratios`, and tests/report/page/test_hidden_solvers.py compares them.
import { content } from "content.js";
import { isShown, solverNames } from "solvers.js";

const { targets, criticalValues, significanceLevel } = content.speed;
const computeMean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

// Returns the reference solver, and for each target its `label`, `timedSolverCount` and `comparisons`.
export function compareShownSolvers() {
  const timesByTarget = targets.map(listShownTimes);
  const hasSolverCount = (count) => (problems) => problems.some((times) => times.length >= count);
  const ratioTimes = timesByTarget.findLast(hasSolverCount(2)) ?? timesByTarget.findLast(hasSolverCount(1)) ?? [];
  const reference = selectReference(ratioTimes);
  return {
    reference,
    targets: targets.map(({ label, pairs }, index) => ({
      label,
      timedSolverCount: new Set(timesByTarget[index].flat().map(({ solver }) => solver)).size,
      comparisons: estimateRatios(pairs, reference),
    })),
  };
}

// Returns, for each problem, the times of the shown solvers that reached `target`.
function listShownTimes(target) {
  return target.logSeconds.map((row) =>
    row
      .map((logSeconds, index) => ({ solver: solverNames[index], logSeconds }))
      .filter(({ solver, logSeconds }) => logSeconds !== null && isShown(solver)),
  );
}

function selectReference(problems) {
  const results = problems.flatMap((times) => {
    const meanTime = computeMean(times.map(({ logSeconds }) => logSeconds));
    return times.map(({ solver, logSeconds }) => ({ solver, isShared: times.length > 1, time: logSeconds - meanTime }));
  });
  const ranking = [...Map.groupBy(results, ({ solver }) => solver)].map(([solver, solved]) => ({
    solver,
    sharedCount: solved.filter(({ isShared }) => isShared).length,
    solvedCount: solved.length,
    time: computeMean(solved.map(({ time }) => time)),
  }));
  ranking.sort(
    (a, b) =>
      b.sharedCount - a.sharedCount ||
      b.solvedCount - a.solvedCount ||
      a.time - b.time ||
      (a.solver < b.solver ? -1 : 1),
  );
  return ranking[0]?.solver;
}

// Returns each shown solver's comparison with `reference`, by ascending ratio. A missing value is null.
function estimateRatios(allPairs, reference) {
  const pairs = allPairs.filter(
    (pair) => solverNames[pair.reference] === reference && isShown(solverNames[pair.solver]),
  );
  const comparedCount = pairs.filter(({ bothSolved }) => bothSolved).length;
  const correctPValue = ({ pValue }) => pValue && Math.min((pValue * comparedCount * (comparedCount + 1)) / 2, 1);
  const isDifferent = (pair) => pair.pValue !== null && correctPValue(pair) < significanceLevel;
  const similarCount = 1 + comparedCount - pairs.filter(isDifferent).length;
  const comparisons = pairs.map((pair) => {
    const { bothSolved, missed, referenceMissed, logRatio, standardError } = pair;
    const getIntervalEnd = (sign) =>
      bothSolved > 1 ? Math.exp(logRatio + sign * criticalValues[bothSolved][similarCount] * standardError) : null;
    const direction = logRatio > 0 ? "slower" : "faster";
    return {
      solver: solverNames[pair.solver],
      ratio: bothSolved ? Math.exp(logRatio) : null,
      ratioLow: getIntervalEnd(-1),
      ratioHigh: getIntervalEnd(1),
      bothSolved,
      missed,
      referenceMissed,
      pValue: correctPValue(pair),
      conclusion: isDifferent(pair) ? direction : "not established",
    };
  });
  return comparisons.sort((a, b) => (a.ratio ?? Number.MAX_VALUE) - (b.ratio ?? Number.MAX_VALUE));
}
