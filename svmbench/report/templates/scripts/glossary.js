// Turns the glossary's terms into buttons that show their definition.
import { createElement } from "dom.js";

const popover = document.getElementById("definition");
const entries = [...document.querySelectorAll("#glossary dt")].map((element) => {
  const term = element.textContent;
  const escapedTerm = term.replace("*", "\\*");
  const isWholeText = "wholeText" in element.dataset;
  const pattern = isWholeText ? `^${escapedTerm}$` : `(?<![\\w-])${escapedTerm}(?:'?s)?(?![\\w-])`;
  return { term, definition: element.nextElementSibling.textContent, pattern: new RegExp(pattern, "i") };
});

function createTermButton({ term, definition }, text) {
  const button = createElement("button", { className: "term", title: definition }, text);
  button.dataset.term = term;
  button.onclick = () => {
    // Everything outside an open modal dialog is inert.
    (button.closest("dialog") ?? document.querySelector("main")).append(popover);
    popover.replaceChildren(createElement("strong", {}, term), " ", definition);
    const { left, bottom, top } = button.getBoundingClientRect();
    const isInUpperHalf = top < innerHeight / 2;
    popover.style.setProperty("--left", `${left}px`);
    popover.style.top = isInUpperHalf ? `${bottom + 6}px` : "auto";
    popover.style.bottom = isInUpperHalf ? "auto" : `${innerHeight - top + 6}px`;
    popover.showPopover();
  };
  return button;
}

function listTextNodes(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes;
}

// Replaces the first use of each term in the prose of `element`.
export function markTerms(element) {
  for (const entry of entries) {
    const node = listTextNodes(element).find(
      (text) => entry.pattern.test(text.data) && !text.parentElement.closest(".term"),
    );
    if (!node) continue;
    const match = entry.pattern.exec(node.data);
    node.replaceWith(
      node.data.slice(0, match.index),
      createTermButton(entry, match[0]),
      node.data.slice(match.index + match[0].length),
    );
  }
}

// Lists, under a table or a figure, the terms in `body` that the prose of its `container` does not explain.
export function listTerms(container, body) {
  const list = container.querySelector(":scope > .terms");
  list.replaceChildren();
  const markedTerms = new Set([...container.querySelectorAll(".term")].map(({ dataset }) => dataset.term));
  const texts = listTextNodes(body).map(({ data }) => data);
  const usedEntries = entries.filter(
    ({ term, pattern }) => !markedTerms.has(term) && texts.some((text) => pattern.test(text)),
  );
  list.append(...usedEntries.map((entry) => createTermButton(entry, entry.term)));
}

addEventListener("scroll", () => popover.hidePopover(), { capture: true });
