// The dialog that shows one run: its message, its calls, its output and the command that reproduces it.
import { content } from "content.js";
import { createElement, createScrollRegion } from "dom.js";
import { formatInteger } from "formatting.js";
import { listTerms, markTerms } from "glossary.js";
import { createCellElement, getColumnClass } from "table_cells.js";
import { MISSING_CELL, decodeTable, storedTables } from "table_data.js";
import { getState, setState } from "view_state.js";

const dialog = document.getElementById("run");
const getPart = (name) => dialog.querySelector(`[data-part=${name}]`);
const hasValue = (cell = MISSING_CELL) => cell !== MISSING_CELL && cell.text !== "";
let calls; // decoded on first use, since it is the largest table

export function createRunButton(problem, solver, text) {
  const ariaLabel = `${text}: ${solver} on ${problem}`;
  return createElement(
    "button",
    { className: "open-run", ariaLabel, ariaHasPopup: "dialog", onclick: () => openRun(problem, solver) },
    text,
  );
}

export function initializeRunDialog() {
  dialog.onclose = () => dialog.open || setState({ "run.problem": "", "run.solver": "" });
  dialog.onclick = ({ target }) => target === dialog && dialog.close(); // the backdrop
  getPart("close").onclick = () => dialog.close();
  getPart("calls").append(createScrollRegion(createElement("table", {}), "Calls"));
  openRun(getState("run.problem"), getState("run.solver"));
}

function openRun(problem, solver) {
  const runIndex =
    storedTables.runs?.rows.findIndex((row) => row.problem.text === problem && row.solver.text === solver) ?? -1;
  if (runIndex < 0) return;
  const run = storedTables.runs.rows[runIndex];
  setState({ "run.problem": problem, "run.solver": solver });
  getPart("title").textContent = `${solver} on ${problem}`;
  renderFacts(run);
  renderCalls(runIndex);
  renderOutput(runIndex);
  renderCommand(problem, solver);
  dialog.showModal();
}

function renderFacts(run) {
  const facts = [["Verdict of the run", `${run.verdict.text}${run.emulated.text === "yes" ? " (emulated)" : ""}`]];
  if (hasValue(run.message)) facts.push(["Message", run.message.text]);
  if (hasValue(run.gap)) facts.push(["Gap", run.gap.text]);
  if (hasValue(run.seconds))
    facts.push(["Time", `${run.seconds.text}${hasValue(run.tol) ? `, at tol=${run.tol.text}` : ""}`]);
  getPart("facts").replaceChildren(
    ...facts.flatMap(([name, text]) => [createElement("dt", {}, name), createElement("dd", {}, text)]),
  );
  markTerms(getPart("facts"));
}

function renderCalls(runIndex) {
  calls ??= decodeTable(content.calls);
  const runText = formatInteger(runIndex);
  const rows = calls.rows.filter(({ run }) => run.text === runText);
  const columns = calls.columns.filter(({ name }) => name !== "run" && rows.some((row) => hasValue(row[name])));
  const headerCells = columns.map((column) =>
    createElement("th", { className: getColumnClass(column), scope: "col" }, column.heading),
  );
  const createRow = (row) =>
    createElement("tr", {}, ...columns.map((column) => createCellElement(column, row[column.name])));
  const table = getPart("calls").querySelector("table");
  table.replaceChildren(
    createElement("thead", {}, createElement("tr", {}, ...headerCells)),
    createElement("tbody", {}, ...rows.map(createRow)),
  );
  getPart("steps").hidden = !rows.length;
  listTerms(getPart("steps"), table);
}

function renderOutput(runIndex) {
  const { texts, indices } = content.outputs;
  const textIndex = indices[runIndex];
  getPart("output").textContent = texts[textIndex] ?? "";
  getPart("no-output").hidden = textIndex !== undefined;
  getPart("omitted-output").hidden = textIndex !== -1;
}

function renderCommand(problem, solver) {
  const { problems, solvers, shared, canRerun } = content.commands;
  const parts = [new Map(problems).get(problem), new Map(solvers).get(solver), shared];
  const kind = parts.every(Boolean) ? "run" : canRerun ? "rerun" : "none";
  const commands = { run: `svmbench run ${parts.join(" ")}`, rerun: "svmbench rerun . --out=reproduced", none: "" };
  // A line breaks between options, not at their hyphens.
  getPart("command").replaceChildren(
    ...commands[kind]
      .split(/(?<= )(?=--)/)
      .filter(Boolean)
      .map((text) => createElement("span", {}, text)),
  );
  for (const note of dialog.querySelectorAll("[data-command]")) note.hidden = note.dataset.command !== kind;
}
