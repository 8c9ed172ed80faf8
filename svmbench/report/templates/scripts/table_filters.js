// The controls that filter a table: a search over all columns, and an exact value for any column.
import { createElement, setOptions } from "dom.js";
import { getState, setState } from "view_state.js";

// Ascending for `sign` 1 and descending for −1. A missing value is last in both.
export function compareCells(a, b, sign = 1) {
  return (a.rank === null) - (b.rank === null) || sign * ((a.rank > b.rank) - (a.rank < b.rank));
}

// Returns the controls' `elements`, and `applyFilters`, which shows the filters of a table and returns its matching rows.
export function createFilters(tableName, onChange) {
  const searchKey = `${tableName}.search`;
  const getFilterKey = (columnName) => `${tableName}.where.${columnName}`;
  let table;

  const searchInput = createElement("input", {
    type: "search",
    placeholder: "Search",
    ariaLabel: "Search",
    value: getState(searchKey),
  });
  const columnSelect = createElement("select", { ariaLabel: "Column to filter", onchange: listValues });
  const valueSelect = createElement("select", { ariaLabel: "Value to keep", hidden: true });
  const activeFilters = createElement("span", { className: "active-filters" });
  searchInput.oninput = () => changeFilter(searchKey, searchInput.value);
  valueSelect.onchange = () => changeFilter(getFilterKey(columnSelect.value), valueSelect.value);

  function changeFilter(key, value) {
    setState({ [key]: value });
    onChange();
  }
  function listValues() {
    const columnName = columnSelect.value;
    valueSelect.hidden = !columnName;
    if (!columnName) return;
    const cells = table.rows.map((row) => row[columnName]).sort(compareCells);
    const texts = [...new Set(cells.map(({ text }) => text))].filter(Boolean);
    setOptions(
      valueSelect,
      [["", "any value"], ...texts.map((text) => [text, text])],
      getState(getFilterKey(columnName)),
    );
  }
  function createRemoveButton({ name, heading }) {
    const description = `${heading} = ${getState(getFilterKey(name))}`;
    const onclick = () => {
      columnSelect.focus();
      changeFilter(getFilterKey(name), "");
    };
    return createElement("button", { ariaLabel: `Remove the filter ${description}`, onclick }, `${description} ×`);
  }
  function applyFilters(newTable) {
    table = newTable;
    const columnOptions = table.columns.map(({ name, heading }) => [name, heading]);
    setOptions(columnSelect, [["", "Filter by column"], ...columnOptions], columnSelect.value);
    listValues();
    const filteredColumns = table.columns.filter(({ name }) => getState(getFilterKey(name)));
    activeFilters.replaceChildren(...filteredColumns.map(createRemoveButton));
    const words = searchInput.value.toLowerCase().split(/\s+/).filter(Boolean);
    const containsWord = (row, word) => Object.values(row).some(({ text }) => text.toLowerCase().includes(word));
    return table.rows
      .filter((row) => filteredColumns.every(({ name }) => row[name].text === getState(getFilterKey(name))))
      .filter((row) => words.every((word) => containsWord(row, word)));
  }
  return { elements: [searchInput, columnSelect, valueSelect, activeFilters], applyFilters };
}
