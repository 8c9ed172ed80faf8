// A table is its `columns`, each with `name`, `heading` and `isNumeric`, and its `rows`. A row maps column names to
// cells. A cell is its `text`, the `rank` by which it sorts (null if it is missing), and perhaps a `note`.
import { content } from "content.js";
import { MISSING } from "formatting.js";

export const MISSING_CELL = { text: MISSING, rank: null };
export const createCell = (value, format = String) =>
  value === null ? MISSING_CELL : { text: format(value), rank: value };
export const defineColumn = (name, heading, isNumeric = false) => ({ name, heading, isNumeric });

// The inverse of `serialize_table`.
export function decodeTable(columns) {
  const rows = columns[0].ranks.map(() => ({}));
  for (const { name, texts, ranks } of columns) {
    const cells = texts.map((text, rank) => ({ text, rank }));
    rows.forEach((row, index) => (row[name] = cells[ranks[index]] ?? MISSING_CELL));
  }
  return { columns, rows };
}

export const storedTables = Object.fromEntries(
  Object.entries(content.tables).map(([name, table]) => [name, decodeTable(table)]),
);

// The inverse of `serialize_columns`, for the rows at `rowIndices`.
export function decodeRecords(data, rowIndices = [...Object.values(data)[0].keys()]) {
  const fields = Object.keys(data);
  return rowIndices.map((index) => Object.fromEntries(fields.map((field) => [field, data[field][index]])));
}
