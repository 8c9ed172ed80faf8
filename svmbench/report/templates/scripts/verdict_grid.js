// Draws the verdict figure as an HTML table, whose row labels stay in view and whose cells are buttons.
import { content } from "content.js";
import { createElement, splitName } from "dom.js";
import { createRunButton } from "run_dialog.js";
import { createMarker, isShown, solverNames } from "solvers.js";
import { getThemedColor } from "theme.js";
import { getStateList, setState } from "view_state.js";

const EXPANDED_KEY = "verdicts.expand";

// Returns the cells that have the shortest time on their ranked problem.
export function findShortestTimes(cells) {
  const timedCells = cells.filter((cell) => cell.ranked_seconds !== null);
  return [...Map.groupBy(timedCells, ({ problem }) => problem).values()].flatMap((row) => {
    const shortestTime = Math.min(...row.map((cell) => cell.ranked_seconds));
    return row.filter((cell) => cell.ranked_seconds === shortestTime);
  });
}

// Returns `cells` with the binary problems of the models that the reader has expanded.
export function expandModels(cells) {
  const expandedModels = getStateList(EXPANDED_KEY);
  return cells
    .filter((cell) => !cell.is_collapsed || expandedModels.includes(cell.group))
    .map((cell) => ({ ...cell, is_collapsed: 0 }));
}

export function createVerdictGrid(cells, onExpand) {
  const solvers = solverNames.filter(isShown);
  const shortestCells = new Set(findShortestTimes(cells));
  const rows = [...Map.groupBy(cells, ({ order }) => order)].sort(([a], [b]) => a - b).map(([, row]) => row);

  function createExpandButton({ group, solver }, text, key = solver) {
    const expandedModels = getStateList(EXPANDED_KEY);
    const isExpanded = expandedModels.includes(group);
    const onclick = () => {
      setState({
        [EXPANDED_KEY]: isExpanded ? expandedModels.filter((name) => name !== group) : [...expandedModels, group],
      });
      onExpand();
    };
    const button = createElement("button", { ariaExpanded: isExpanded, onclick }, text);
    button.dataset.focusKey = JSON.stringify([group, key]);
    return button;
  }
  function createGridCell(cell) {
    if (!cell) return createElement("td", {});
    const button = cell.part_count
      ? createExpandButton(cell, cell.cell_text)
      : createRunButton(cell.problem, cell.solver, cell.cell_text);
    button.style.background = getThemedColor(content.verdictColors[cell.color_key]);
    button.classList.toggle("shortest", shortestCells.has(cell));
    if (cell.verdict === "unsupported") button.ariaLabel = `unsupported: ${cell.solver} on ${cell.problem}`;
    return createElement("td", {}, button);
  }
  function createRow(row, index) {
    const [first] = row;
    const header = createElement("th", { scope: "row" }, ...createLabel(first, rows[index - 1]?.[0]));
    if (first.part_count) header.append(" ", createExpandButton(first, `${first.part_count} binary problems`, null));
    const gridCells = solvers.map((solver) => createGridCell(row.find((cell) => cell.solver === solver)));
    return createElement("tr", { className: first.part ? "part" : "" }, header, ...gridCells);
  }
  const headerCells = solvers.map((solver) => createElement("th", { scope: "col" }, createMarker(solver), solver));
  const headerRow = createElement("tr", {}, createElement("th", { scope: "col" }, "problem"), ...headerCells);
  return createElement(
    "table",
    { className: "verdict-grid" },
    createElement("thead", {}, headerRow),
    createElement("tbody", {}, ...rows.map(createRow)),
  );
}

// The words that the previous row also has are muted, so that the difference stands out.
function createLabel(cell, previousCell) {
  if (cell.part) return [cell.part];
  const previousWords = new Set(splitName(`${previousCell?.group ?? ""} `));
  return splitName(`${cell.problem} `).map((word) =>
    createElement("span", { className: previousWords.has(word) ? "muted" : "" }, word),
  );
}
