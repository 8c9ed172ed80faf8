// Saves a figure as SVG or PNG, and its data as CSV.
import { applyTransforms } from "chart.js";
import { createElement } from "dom.js";

const PNG_SCALE = 2;
const FORMULA_START = /^(\s*[=+\-@]|[\t\r])/;

// `getShownFigure` resolves to the `view` and the `values` that the page shows.
export function createSaveButtons(figureName, { spec, csvColumns }, getShownFigure) {
  const blobBuilders = {
    svg: async ({ view }) => new Blob([await view.toSVG()], { type: "image/svg+xml" }),
    png: ({ view }) => view.toCanvas(PNG_SCALE).then((canvas) => new Promise((resolve) => canvas.toBlob(resolve))),
    csv: async ({ values }) =>
      new Blob([formatCsv(csvColumns, await applyTransforms(spec, values))], { type: "text/csv" }),
  };
  const buttons = Object.entries(blobBuilders).map(([extension, buildBlob]) => {
    const onclick = async () => saveFile(`${figureName}.${extension}`, await buildBlob(await getShownFigure()));
    return createElement(
      "button",
      { ariaLabel: `Save as ${extension.toUpperCase()}`, onclick },
      extension.toUpperCase(),
    );
  });
  return createElement("span", { className: "save" }, "Save", ...buttons);
}

function saveFile(fileName, blob) {
  const link = createElement("a", { download: fileName, href: URL.createObjectURL(blob) });
  link.click();
  URL.revokeObjectURL(link.href);
}

function formatCsv(columns, records) {
  const rows = records
    .filter((record) => record[columns[0]] !== null)
    .map((record) => columns.map((column) => record[column]));
  return [columns, ...rows].map((row) => `${row.map(formatCsvField).join(",")}\r\n`).join("");
}

// Text that a spreadsheet would evaluate as a formula gets a leading apostrophe. U+2028 separates the items of a list.
function formatCsvField(value) {
  if (typeof value !== "string") return value ?? "";
  const text = (FORMULA_START.test(value) ? `'${value}` : value).replaceAll("\u2028", "; ");
  return `"${text.replaceAll('"', '""')}"`;
}
