// Builds every part of the page, and renders it again when the solvers, the theme or the width change.
import { initializeFigure } from "figure.js";
import { renderFindings } from "findings.js";
import { markTerms } from "glossary.js";
import { initializeRunDialog } from "run_dialog.js";
import { initializeSolverSwitches } from "solvers.js";
import { compareShownSolvers } from "speed.js";
import { SUMMARY_TABLE_BUILDERS } from "summary_tables.js";
import { initializeSupportDifferences } from "support_differences.js";
import { initializeTable } from "table.js";
import { storedTables } from "table_data.js";
import { initializeTheme } from "theme.js";
import { restoreScrollPosition } from "view_state.js";

const selectAll = (selector) => [...document.querySelectorAll(selector)];

selectAll(".prose").forEach(markTerms);
const tables = selectAll("[data-table]:not(#support-rows)").map((container) => [
  container.dataset.table,
  initializeTable(container),
]);
const supportRenderers = selectAll("#support-rows").map(initializeSupportDifferences);
const figureRenderers = selectAll("[data-figure]").map(initializeFigure);
const renderFigures = () => Promise.all(figureRenderers.map((render) => render()));

function renderPage() {
  const speed = compareShownSolvers();
  renderFindings(speed);
  for (const [name, showTable] of tables) showTable(SUMMARY_TABLE_BUILDERS[name]?.(speed) ?? storedTables[name]);
  for (const render of supportRenderers) render();
  return renderFigures();
}

initializeTheme(renderFigures);
initializeSolverSwitches(renderPage);
let bodyWidth = document.body.clientWidth;
addEventListener("resize", () => {
  if (bodyWidth === document.body.clientWidth) return;
  bodyWidth = document.body.clientWidth;
  renderFigures();
});
await renderPage();
restoreScrollPosition();
initializeRunDialog();
document.body.ariaBusy = false;
