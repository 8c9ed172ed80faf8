// Elements that several parts of the page use.

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// `options` are pairs of a value and its text. The first is selected if none has `selectedValue`.
export function setOptions(select, options, selectedValue) {
  select.replaceChildren();
  for (const [value, text] of options) select.add(new Option(text, value, false, value === selectedValue));
}

// Returns Previous and Next buttons, and a function that shows the position `pageIndex` among `pageCount` pages.
export function createPageButtons(showPage) {
  let position = { pageIndex: 0, pageCount: 0 };
  const hasPage = (index) => index >= 0 && index < position.pageCount;
  const createButton = (symbol, ariaLabel, offset) => {
    const onclick = () => hasPage(position.pageIndex + offset) && showPage(position.pageIndex + offset);
    return createElement("button", { ariaLabel, onclick }, symbol);
  };
  const buttons = [createButton("‹", "Previous", -1), createButton("›", "Next", 1)];
  function setPosition(pageIndex, pageCount) {
    position = { pageIndex, pageCount };
    // A button with the attribute `disabled` would lose the focus.
    buttons[0].ariaDisabled = !hasPage(pageIndex - 1);
    buttons[1].ariaDisabled = !hasPage(pageIndex + 1);
  }
  return { buttons, setPosition };
}

// Wraps `child` in a region that scrolls sideways, and that says so while `child` is wider than it.
export function createScrollRegion(child, ariaLabel) {
  const region = createElement("div", { className: "scroll", role: "group", ariaLabel }, child);
  const hint = createElement("p", { className: "scroll-hint", hidden: true }, "Scroll sideways for more →");
  function updateHint() {
    hint.hidden = child.offsetWidth <= region.clientWidth + 1;
    region.tabIndex = hint.hidden ? -1 : 0;
    region.classList.toggle("has-more", region.scrollLeft + region.clientWidth + 1 < child.offsetWidth);
  }
  region.onscroll = updateHint;
  // Showing the hint changes the layout, which an observer's callback must not do.
  const observer = new ResizeObserver(() => requestAnimationFrame(updateHint));
  observer.observe(region);
  observer.observe(child);
  return createElement("div", {}, hint, region);
}

// Splits a problem id after each separator, where a line may break.
export const splitName = (name) => name.split(/(?<=[[, ])/);

// Returns `text` as nodes in which no line breaks inside a number such as 1e-6.
export function keepNumbersWhole(text) {
  return text
    .split(/([\d.]+e-\d+)/)
    .map((part, index) => (index % 2 ? createElement("span", { className: "whole" }, part) : part));
}
