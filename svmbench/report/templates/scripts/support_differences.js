// Lists the rows that are support vectors for only one of two solvers, on a problem that the reader chooses.
import { content } from "content.js";
import { setOptions } from "dom.js";
import { formatCount, formatInteger, formatList, formatNumber } from "formatting.js";
import { isShown, solverNames } from "solvers.js";
import { initializeTable } from "table.js";
import { createCell, defineColumn } from "table_data.js";
import { getState, setState } from "view_state.js";

const { causes, problems } = content.supportRows;
const STATE_KEYS = ["support.problem", "support.a", "support.b"];

// Returns the function that renders the comparison in `container`.
export function initializeSupportDifferences(container) {
  const selects = [...container.querySelectorAll(".choices select")];
  const [problemSelect, selectA, selectB] = selects;
  const showTable = initializeTable(container);
  setOptions(
    problemSelect,
    problems.map(({ name }) => [name, name]),
    getState(STATE_KEYS[0]),
  );
  for (const select of selects) {
    select.onchange = () => {
      const values = selects.map(({ value }) => value);
      // Another problem starts from the pair that differs most on it.
      if (select === problemSelect) values.fill("", 1);
      setState({ ...Object.fromEntries(STATE_KEYS.map((key, index) => [key, values[index]])), "support_rows.page": 0 });
      render();
    };
  }

  function render() {
    const problem = problems[problemSelect.selectedIndex];
    const pairs = (problem.pairs ?? []).filter(([a, b]) => isShown(a) && isShown(b));
    const solvers = solverNames.filter((solver) => pairs.some(([a, b]) => a === solver || b === solver));
    const chosenPair = STATE_KEYS.slice(1).map(getState);
    const [a, b] = chosenPair.every((solver) => solvers.includes(solver)) ? chosenPair : findMostDifferentPair(pairs);
    const options = solvers.map((solver) => [solver, solver]);
    setOptions(selectA, options, a);
    setOptions(selectB, options, b);
    const digits = pairs.find(([first, second]) => (first === a && second === b) || (first === b && second === a))?.[2];
    const table = buildTable(problem, a, b, digits ?? "");
    container.querySelector(".outcome").textContent = problem.pairs
      ? describeOutcome(a, b, digits, table.rows)
      : "This page does not have the rows of this problem, which exceed its size limit or were not stored.";
    for (const element of container.querySelectorAll(".body, .terms")) element.hidden = !table.rows.length;
    for (const select of [selectA, selectB]) select.parentElement.hidden = !solvers.length;
    showTable(table);
  }
  return render;
}

function findMostDifferentPair(pairs) {
  const countDifferences = ([, , digits]) => digits.replaceAll("0", "").length;
  return pairs.toSorted((first, second) => countDifferences(second) - countDifferences(first))[0] ?? [];
}

// `digits` has an index into `causes` for each of the problem's `rows`, and 0 where the pair does not differ.
function buildTable({ rows, roles, multipliers }, a, b, digits) {
  const multipliersBySolver = new Map(multipliers);
  const createAlphaCell = (solver, index) =>
    createCell(multipliersBySolver.get(solver)[index], (value) => formatNumber(value, 4));
  const createRow = (digit, index) => ({
    row: createCell(rows[index]),
    role: createCell(roles[index]),
    cause: createCell(causes[digit]),
    alpha_a: createAlphaCell(a, index),
    alpha_b: createAlphaCell(b, index),
  });
  const columns = [
    defineColumn("row", "row", true),
    defineColumn("role", "role"),
    defineColumn("cause", "cause"),
    defineColumn("alpha_a", `α of ${a}`, true),
    defineColumn("alpha_b", `α of ${b}`, true),
  ];
  return { columns, rows: [...digits].flatMap((digit, index) => (digit === "0" ? [] : createRow(digit, index))) };
}

function describeOutcome(a, b, digits, rows) {
  if (a === undefined) return "Fewer than two of the solvers shown have a support set on this problem.";
  if (a === b) return "Choose two different solvers.";
  if (digits === undefined) return `${a} and ${b} were not compared on this problem.`;
  if (!rows.length) return `${a} and ${b} have the same support set on this problem.`;
  const counts = [...Map.groupBy(rows, ({ cause }) => cause.text)].map(
    ([cause, group]) => `${formatInteger(group.length)} ${cause}`,
  );
  return `${a} and ${b} differ in ${formatCount(rows.length, "row")}. By cause: ${formatList(counts)}.`;
}
