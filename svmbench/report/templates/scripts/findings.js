// Writes the findings for the solvers that are shown.
import { content } from "content.js";
import { keepNumbersWhole } from "dom.js";
import { formatInteger, formatList } from "formatting.js";
import { markTerms } from "glossary.js";
import { isShown, solverNames } from "solvers.js";

export function renderFindings(speed) {
  for (const finding of document.querySelectorAll("[data-topic]")) {
    const { topic } = finding.dataset;
    const paragraph = topic === "Speed" ? describeSpeed(speed) : formatParagraph(content.statements[topic]);
    finding.hidden = !paragraph;
    finding.querySelector("dd").replaceChildren(...keepNumbersWhole(paragraph));
    markTerms(finding);
  }
  document.getElementById("no-solvers").hidden = solverNames.some(isShown) || !solverNames.length;
}

// Follows statements.py.
function formatParagraph(statements) {
  return statements
    .map((statement) => ({ ...statement, clauses: statement.clauses.filter(({ solvers }) => solvers.every(isShown)) }))
    .filter(({ clauses }) => clauses.length)
    .map(
      ({ prefix, suffix, pluralSuffix, ...list }) =>
        prefix + joinClauses(list) + ((list.clauses.length > 1 && pluralSuffix) || suffix),
    )
    .join(" ");
}

function joinClauses({ clauses, mode, maxCount }) {
  const texts = clauses.map(({ text }) => text);
  switch (mode) {
    case "list":
      return formatList(texts, maxCount);
    case "first":
      return texts[0];
    case "sentences": {
      const overflow = texts.length > maxCount ? [`The table has ${formatInteger(texts.length - maxCount)} more.`] : [];
      return [...texts.slice(0, maxCount), ...overflow].join(" ");
    }
    case "by_solver":
      return [...Map.groupBy(clauses, ({ text }) => text)]
        .map(
          ([text, group]) =>
            `${text} for ${formatList(
              group.flatMap(({ solvers }) => solvers),
              maxCount,
            )}`,
        )
        .join("; ");
  }
}

// Follows `describe_conclusions_by_target` in speed_findings.py.
function describeSpeed({ reference, targets }) {
  if (reference === undefined) return solverNames.some(isShown) ? "No solver has a time on a ranked problem." : "";
  return [...Map.groupBy(targets, (target) => describeConclusions(reference, target))]
    .map(
      ([text, group]) =>
        `At a gap of ${formatList(group.map(({ label }) => label))}: ${text[0].toLowerCase()}${text.slice(1)}`,
    )
    .join("\n");
}

function describeConclusions(reference, { comparisons, timedSolverCount }) {
  const { minProblemCount, solversAboveThreadLimit } = content.speed;
  const formatSubject = (solver) =>
    solversAboveThreadLimit.includes(solver) ? `${solver} (on more cores than allowed)` : solver;
  const compared = comparisons.filter(({ bothSolved }) => bothSolved);
  if (!compared.length) return "No two solvers have a time on the same ranked problem.";
  const [slower, faster, undecided] = ["slower", "faster", "not established"].map((conclusion) =>
    compared.filter((comparison) => comparison.conclusion === conclusion).map(({ solver }) => solver),
  );
  const sentences = [];
  if (slower.length > 1 && slower.length === timedSolverCount - 1) {
    sentences.push(`By paired tests, ${formatSubject(reference)} was the fastest.`);
  } else if (slower.length) {
    sentences.push(`By a paired test, ${formatSubject(reference)} was faster than ${formatList(slower)}.`);
  }
  if (faster.length) {
    const verb = faster.length === 1 ? "was" : "were";
    sentences.push(`By a paired test, ${formatList(faster.map(formatSubject))} ${verb} faster than ${reference}.`);
  }
  const hasFewProblems = compared.every(
    ({ solver, bothSolved }) => !undecided.includes(solver) || bothSolved < minProblemCount,
  );
  const reason = hasFewProblems ? `: a test needs ${minProblemCount} problems` : "";
  if (undecided.length === compared.length) {
    const leader = formatSubject(compared[0].ratio < 1 ? compared[0].solver : reference);
    sentences.push(`The shortest time is that of ${leader}, but the difference is not established${reason}.`);
  } else if (undecided.length) {
    sentences.push(`A difference from ${reference} is not established for ${formatList(undecided)}${reason}.`);
  }
  return sentences.join(" ");
}
