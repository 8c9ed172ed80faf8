// Draws a figure's Vega-Lite specification. `vegaEmbed` is a global of the embedded bundle.
import { createElement } from "dom.js";
import { isShown } from "solvers.js";
import { applyTheme } from "theme.js";

const MAX_SVG_ROWS = 4000; // above this, the canvas renderer is much faster
const MAX_WIDTH = 1040;
const MIN_PANEL_WIDTH = 320;
const AXIS_WIDTH = 85;
const EMBED_OPTIONS = { mode: "vega-lite", actions: false, defaultStyle: false, tooltip: showTooltip };
const tooltip = document.getElementById("tooltip");

// Returns the running view of `spec` with the rows `values`.
export async function createView(
  spec,
  values,
  { availableWidth, markedSolver = "", container = createElement("div", {}) },
) {
  const defaults = Object.fromEntries(spec.params.map(({ name, value }) => [name, value]));
  const parameters = { visibleSolvers: defaults.visibleSolvers.filter(isShown), availableWidth, markedSolver };
  const params = Object.entries(parameters).map(([name, value]) => ({ name, value }));
  const pageSpec = { ...applyTheme(spec), params, data: { values } };
  if (markedSolver) pageSpec.title = `Circled: the support set of ${markedSolver}`;
  if (spec.facet) {
    pageSpec.columns = Math.max(1, Math.min(spec.columns, Math.floor(availableWidth / MIN_PANEL_WIDTH)));
    const width = Math.min(1.15 * spec.spec.width, availableWidth / pageSpec.columns - AXIS_WIDTH);
    pageSpec.spec = { ...pageSpec.spec, width };
  }
  // Applied to the compiled chart, since Vega-Lite warns about fit-x when the height is a step size.
  const sizing = { width: Math.min(availableWidth, MAX_WIDTH), autosize: { type: "fit-x", contains: "padding" } };
  const patch = (chart) => (typeof spec.width === "number" ? { ...chart, ...sizing } : chart);
  const renderer = values.length > MAX_SVG_ROWS ? "canvas" : "svg";
  return (await vegaEmbed(container, pageSpec, { ...EMBED_OPTIONS, renderer, patch })).view;
}

// Returns `values` after the top-level transforms of `spec`, which is what its marks show.
export async function applyTransforms({ transform = [] }, values) {
  const { view, vgSpec } = await vegaEmbed(
    createElement("div", {}),
    { data: { values }, transform, mark: "point" },
    EMBED_OPTIONS,
  );
  return view.data(vgSpec.marks[0].from.data);
}

function showTooltip(handler, event, item, fields) {
  const entries = Object.entries(fields ?? {}).filter(
    ([, text]) => !["null", "NaN", "undefined", ""].includes(String(text)),
  );
  tooltip.hidden = !entries.length;
  if (tooltip.hidden) return;
  tooltip.replaceChildren(
    ...entries.flatMap(([name, text]) => [createElement("dt", {}, name), createElement("dd", {}, text)]),
  );
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${Math.min(event.clientY + 12, innerHeight - tooltip.offsetHeight)}px`;
}

addEventListener("scroll", () => (tooltip.hidden = true), { capture: true });
