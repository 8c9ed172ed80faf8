// The elements of a table's cells.
import { createElement, splitName } from "dom.js";
import { MISSING } from "formatting.js";
import { SOLVER_COLUMNS, createMarker } from "solvers.js";

const NAME_COLUMNS = ["problem", "model", "study", "sweep"];

export const getColumnClass = ({ name, isNumeric }) =>
  isNumeric ? "number" : NAME_COLUMNS.includes(name) ? "name" : name;

export function createCellElement(column, { text, note }) {
  const parts = NAME_COLUMNS.includes(column.name)
    ? splitName(text).flatMap((part) => [part, createElement("wbr", {})])
    : [text];
  const cell = createElement("td", { className: getColumnClass(column) }, ...parts);
  cell.classList.toggle("muted", text === "0" || text === MISSING);
  if (SOLVER_COLUMNS.includes(column.name)) cell.prepend(createMarker(text));
  if (note) cell.append(" ", createElement("small", {}, note));
  return cell;
}
