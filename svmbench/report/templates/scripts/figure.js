// A figure with its controls. It shows one page of its rows at a time, without those of hidden solvers.
import { createView } from "chart.js";
import { content } from "content.js";
import { createElement, createPageButtons, createScrollRegion, setOptions } from "dom.js";
import { listTerms } from "glossary.js";
import { createSaveButtons } from "saving.js";
import { SOLVER_COLUMNS, isShown, solverNames } from "solvers.js";
import { decodeRecords } from "table_data.js";
import { createVerdictGrid, expandModels } from "verdict_grid.js";
import { getState, getStateIndex, setState } from "view_state.js";

const SAVED_GRID_WIDTH = 1000;

// Builds the figure in `container`, and returns the function that renders it.
export function initializeFigure(container) {
  const name = container.dataset.figure;
  const title = container.querySelector("h3").textContent;
  const figure = content.figures[name];
  const { spec, data } = figure;
  const isGrid = name === "verdicts";
  const [pageKey, solverKey] = [`${name}.page`, `${name}.solver`];
  const pages = [...Map.groupBy(Object.values(data)[0].keys(), (rowIndex) => data.page?.[rowIndex] ?? "")];
  let shown; // the `values` that are drawn, and their `view` unless they are drawn as a table
  let latestTask = Promise.resolve();

  const pagination = createPageButtons((pageIndex) => changeState(pageKey, pageIndex));
  const pageSelect = createElement("select", {
    ariaLabel: "Page",
    onchange: () => changeState(pageKey, pageSelect.selectedIndex),
  });
  setOptions(
    pageSelect,
    pages.map(([pageTitle]) => [pageTitle, pageTitle]),
  );
  const solverSelect = createElement("select", {
    ariaLabel: "Solver to mark",
    onchange: () => changeState(solverKey, solverSelect.value),
  });
  const saveButtons = createSaveButtons(name, figure, getShownFigure);
  const controls = createElement("div", { className: "controls" });
  if (pages.length > 1) controls.append(...pagination.buttons, pageSelect);
  if (data.support_of) controls.append(solverSelect);
  controls.append(saveButtons);
  const plot = createElement("div", { className: "plot" });
  const region = createScrollRegion(plot, title);
  container.querySelector(".body").append(controls, region);

  function changeState(key, value) {
    setState({ [key]: value });
    scheduleRender();
  }
  async function getShownFigure() {
    await latestTask;
    const view = shown.view ?? (await createView(spec, shown.values, { availableWidth: SAVED_GRID_WIDTH }));
    return { view, values: shown.values };
  }
  function updateControls() {
    pageSelect.selectedIndex = Math.min(getStateIndex(pageKey), pages.length - 1);
    pagination.setPosition(pageSelect.selectedIndex, pages.length);
    const solverOptions = solverNames.filter(isShown).map((solver) => [solver, `Circle the support set of ${solver}`]);
    setOptions(solverSelect, [["", "Circle a solver's support set"], ...solverOptions], getState(solverKey));
  }
  async function renderFigure() {
    const isRowShown = (rowIndex) => SOLVER_COLUMNS.every((column) => isShown(data[column]?.[rowIndex]));
    const records = decodeRecords(data, pages[pageSelect.selectedIndex][1].filter(isRowShown));
    const values = isGrid ? expandModels(records) : records;
    shown?.view?.finalize();
    shown = { values };
    saveButtons.hidden = !values.length;
    if (!values.length) {
      plot.replaceChildren(createElement("p", { className: "note" }, "Nothing for these solvers."));
    } else if (isGrid) {
      const { focusKey } = document.activeElement.dataset;
      plot.replaceChildren(createVerdictGrid(values, scheduleRender));
      [...plot.querySelectorAll("[data-focus-key]")].find(({ dataset }) => dataset.focusKey === focusKey)?.focus();
    } else {
      // A minimum height prevents a layout shift while the plot is replaced.
      plot.style.minHeight = `${plot.offsetHeight}px`;
      const chartElement = createElement("div", { ariaHidden: true }); // the CSV file has the values of its marks
      plot.replaceChildren(createElement("div", { role: "img", ariaLabel: title }, chartElement));
      const options = { availableWidth: region.clientWidth, markedSolver: solverSelect.value, container: chartElement };
      shown.view = await createView(spec, values, options);
      plot.style.minHeight = "";
    }
    listTerms(container, plot);
  }
  // Tasks run in sequence, and one that a later task has superseded renders nothing.
  function scheduleRender() {
    updateControls();
    container.ariaBusy = true;
    const task = latestTask
      // Yield to the event loop, so that the browser paints and handles input between figures.
      .then(() => new Promise((resolve) => setTimeout(resolve)))
      .then(() => task === latestTask && renderFigure())
      .catch((error) => {
        console.error(error);
        plot.replaceChildren(`This figure could not be drawn: ${error}`);
      })
      .then(() => task === latestTask && (container.ariaBusy = false));
    latestTask = task;
    return task;
  }
  return scheduleRender;
}
