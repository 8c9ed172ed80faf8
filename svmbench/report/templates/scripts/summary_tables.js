// The tables whose numbers depend on which solvers are shown. `speed` is the result of `compareShownSolvers`.
import { content } from "content.js";
import { formatCount, formatInteger, formatNumber, formatRatio } from "formatting.js";
import { isShown } from "solvers.js";
import { MISSING_CELL, createCell, decodeRecords, defineColumn, storedTables } from "table_data.js";
import { findShortestTimes } from "verdict_grid.js";

export const SUMMARY_TABLE_BUILDERS = {
  overview: buildOverview,
  solvers: buildSolverTable,
  comparisons: buildComparisons,
};

function buildOverview({ reference, targets }) {
  const timeColumns = targets.map(({ label }) => defineColumn(label, `time to ${label}`, true));
  const rows = storedTables.solvers.rows.map(({ solver, right, problems }, index) => {
    const row = { solver, right: { text: `${right.text} of ${problems.text}`, rank: -index } };
    for (const { label, comparisons } of targets) {
      const comparison = comparisons.find((candidate) => candidate.solver === solver.text);
      const meanTime = storedTables.times.rows[index][`seconds_${label}`];
      if (solver.text === reference && meanTime?.rank != null)
        row[label] = { text: "1×", rank: 1, note: meanTime.text };
      else if (!comparison?.bothSolved) row[label] = { ...MISSING_CELL, note: "no time" };
      else
        row[label] = {
          ...createCell(comparison.ratio, formatRatio),
          note: formatCount(comparison.bothSolved, "problem"),
        };
    }
    return row;
  });
  return { columns: [defineColumn("solver", "solver"), defineColumn("right", "right", true), ...timeColumns], rows };
}

function buildSolverTable() {
  const runs = decodeRecords(content.figures.verdicts.data).filter((cell) => !cell.part_count && isShown(cell.solver));
  const shortestRuns = Map.groupBy(findShortestTimes(runs), ({ solver }) => solver);
  const countShortest = ({ solver }) => createCell(shortestRuns.get(solver.text)?.length ?? 0, formatInteger);
  const { columns, rows } = storedTables.solvers;
  return { columns, rows: rows.map((row) => ({ ...row, fastest: countShortest(row) })) };
}

function buildComparisons({ reference, targets }) {
  const columns = [
    defineColumn("solver", "solver"),
    defineColumn("reference", "reference solver"),
    defineColumn("target", "target", true),
    defineColumn("ratio", "ratio", true),
    defineColumn("ratio_low", "95% low", true),
    defineColumn("ratio_high", "95% high", true),
    defineColumn("both_solved", "both solved", true),
    defineColumn("missed", "missed", true),
    defineColumn("reference_missed", "reference missed", true),
    defineColumn("p_value", "p value", true),
    defineColumn("conclusion", "paired test"),
  ];
  const rows = targets.flatMap(({ label, comparisons }) =>
    comparisons.map((comparison) => ({
      solver: createCell(comparison.solver),
      reference: createCell(reference),
      target: { text: label, rank: Number(label) },
      ratio: createCell(comparison.ratio, formatRatio),
      ratio_low: createCell(comparison.ratioLow, formatRatio),
      ratio_high: createCell(comparison.ratioHigh, formatRatio),
      both_solved: createCell(comparison.bothSolved, formatInteger),
      missed: createCell(comparison.missed, formatInteger),
      reference_missed: createCell(comparison.referenceMissed, formatInteger),
      p_value: createCell(comparison.pValue, (value) => formatNumber(value, 2)),
      conclusion: createCell(comparison.conclusion),
    })),
  );
  return { columns, rows };
}
