// The switches that show and hide solvers, and each solver's marker.
import { content } from "content.js";
import { createElement } from "dom.js";
import { getThemedColor } from "theme.js";
import { getStateList, setState } from "view_state.js";

export const SOLVER_COLUMNS = ["solver", "solver_a", "solver_b"];
export const solverNames = content.solvers.map(({ name }) => name);
const hiddenSolvers = new Set(getStateList("hide"));

export const isShown = (solver) => !hiddenSolvers.has(solver);

export function createMarker(solver) {
  const { color, symbol } = content.solvers[solverNames.indexOf(solver)] ?? {};
  return createElement(
    "i",
    { className: "marker", ariaHidden: true, style: `color: ${getThemedColor(color)}` },
    symbol ?? "",
  );
}

export function initializeSolverSwitches(onChange) {
  const bar = document.getElementById("solvers");
  if (!bar) return;
  new ResizeObserver(() => document.documentElement.style.setProperty("--bar-height", `${bar.offsetHeight}px`)).observe(
    bar,
  );
  for (const solver of solverNames) {
    const checkbox = createElement("input", { type: "checkbox", value: solver, checked: isShown(solver) });
    checkbox.onchange = () => {
      if (checkbox.checked) hiddenSolvers.delete(solver);
      else hiddenSolvers.add(solver);
      setState({ hide: [...hiddenSolvers] });
      onChange();
    };
    bar.append(createElement("label", {}, checkbox, createMarker(solver), solver));
  }
}
