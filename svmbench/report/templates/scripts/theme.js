// The light and the dark theme. The default follows the system.
import { content } from "content.js";
import { getState, setState } from "view_state.js";

const darkColors = new Map(Object.entries(content.darkColors));
const systemPreference = matchMedia("(prefers-color-scheme: dark)");
const select = document.getElementById("theme");

// Returns a CSS colour that follows the theme.
export const getThemedColor = (color) => `light-dark(${color}, ${darkColors.get(color) ?? color})`;

// Returns a figure's specification in the colours of the current theme.
export function applyTheme(spec) {
  const isDark = select.value ? select.value === "dark" : systemPreference.matches;
  return isDark ? JSON.parse(JSON.stringify(spec), (key, value) => darkColors.get(value) ?? value) : spec;
}

export function initializeTheme(onChange) {
  select.value = ["light", "dark"].includes(getState("theme")) ? getState("theme") : "";
  document.documentElement.style.colorScheme = select.value;
  select.onchange = () => {
    setState({ theme: select.value });
    document.documentElement.style.colorScheme = select.value;
    onChange();
  };
  systemPreference.onchange = onChange;
}
