// A table that sorts, filters and paginates, and omits the rows of hidden solvers.
import { createElement, createPageButtons, createScrollRegion, keepNumbersWhole } from "dom.js";
import { formatInteger } from "formatting.js";
import { listTerms } from "glossary.js";
import { createRunButton } from "run_dialog.js";
import { SOLVER_COLUMNS, isShown } from "solvers.js";
import { createCellElement, getColumnClass } from "table_cells.js";
import { compareCells, createFilters } from "table_filters.js";
import { getState, getStateIndex, setState } from "view_state.js";

const ROWS_PER_PAGE = 15;
const MIN_FILTERED_ROWS = 9;
const RUN_VERDICT_COLUMNS = ["verdict", "run_verdict"];

// Builds the table in `container`, and returns the function that shows a table of table_data.js in it.
export function initializeTable(container) {
  const tableName = container.dataset.table;
  const [sortKey, orderKey, pageKey] = ["sort", "order", "page"].map((key) => `${tableName}.${key}`);
  let table;

  const filters = createFilters(tableName, () => showPage(0));
  const pagination = createPageButtons(showPage);
  const rangeLabel = createElement("span", { className: "range", role: "status" });
  const controls = createElement(
    "div",
    { className: "controls" },
    ...filters.elements,
    ...pagination.buttons,
    rangeLabel,
  );
  const headerRow = createElement("tr", {});
  const body = createElement("tbody", {});
  const tableElement = createElement("table", {}, createElement("thead", {}, headerRow), body);
  container
    .querySelector(".body")
    .append(controls, createScrollRegion(tableElement, container.querySelector("h3").textContent));

  function showPage(pageIndex) {
    setState({ [pageKey]: pageIndex });
    renderRows();
  }
  function createHeaderCell(column) {
    const onclick = () => {
      const isAscending = getState(sortKey) === column.name && !getState(orderKey);
      setState({ [sortKey]: column.name, [orderKey]: isAscending ? "descending" : "" });
      showPage(0);
    };
    return createElement(
      "th",
      { className: getColumnClass(column), scope: "col" },
      createElement("button", { onclick }, ...keepNumbersWhole(column.heading)),
    );
  }
  function createRow(row) {
    const cells = table.columns.map((column) => {
      if (!RUN_VERDICT_COLUMNS.includes(column.name)) return createCellElement(column, row[column.name]);
      return createElement("td", {}, createRunButton(row.problem.text, row.solver.text, row[column.name].text));
    });
    return createElement("tr", {}, ...cells);
  }
  function sortRows(rows) {
    const [sortName, order] = [getState(sortKey), getState(orderKey) ? "descending" : "ascending"];
    table.columns.forEach(({ name }, index) => (headerRow.cells[index].ariaSort = name === sortName ? order : null));
    if (!table.columns.some(({ name }) => name === sortName)) return rows;
    return rows.toSorted((a, b) => compareCells(a[sortName], b[sortName], order === "ascending" ? 1 : -1));
  }
  function renderRows() {
    const rows = sortRows(filters.applyFilters(table));
    const pageCount = Math.ceil(rows.length / ROWS_PER_PAGE);
    const pageIndex = Math.max(0, Math.min(getStateIndex(pageKey), pageCount - 1));
    const start = pageIndex * ROWS_PER_PAGE;
    const pageRows = rows.slice(start, start + ROWS_PER_PAGE);
    body.replaceChildren(...pageRows.map(createRow));
    pagination.setPosition(pageIndex, pageCount);
    rangeLabel.textContent = rows.length
      ? `${start + 1}–${start + pageRows.length} of ${formatInteger(rows.length)}`
      : "No rows";
    controls.hidden =
      table.rows.length < MIN_FILTERED_ROWS && rows.length === table.rows.length && !controls.matches(":focus-within");
    listTerms(container, tableElement);
  }
  return ({ columns, rows }) => {
    table = { columns, rows: rows.filter((row) => SOLVER_COLUMNS.every((name) => isShown(row[name]?.text))) };
    headerRow.replaceChildren(...columns.map(createHeaderCell));
    renderRows();
  };
}
