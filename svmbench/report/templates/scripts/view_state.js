// The reader's choices. They are kept in the URL's fragment, so that they survive a reload and can be shared.
const isView = () => location.hash.includes("=");
const state = new URLSearchParams(isView() ? location.hash.slice(1) : "");
const savedPosition = history.state;

export const getState = (key) => state.get(key) ?? "";
export const getStateList = (key) => state.getAll(key);
export const getStateIndex = (key) => Math.max(0, parseInt(getState(key), 10) || 0);

// `changes` maps keys to a value or a list of values. An empty value or 0 removes its key.
export function setState(changes) {
  for (const [key, values] of Object.entries(changes)) {
    state.delete(key);
    for (const value of [values].flat().filter(Boolean)) state.append(key, value);
  }
  saveState();
}

function saveState() {
  history.replaceState(history.state, "", `#${state}`);
}

// The browser's own restoration precedes the figures, which move the content.
export function restoreScrollPosition() {
  if (savedPosition) scrollTo(0, savedPosition.scrollY);
  else if (!isView()) document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

addEventListener("scrollend", () => history.replaceState({ scrollY }, ""));
addEventListener("hashchange", () => {
  if (isView() && location.hash !== `#${state}`) location.reload();
  else if (state.size) saveState(); // a link to a section has replaced the fragment
});
