// The functions of formatting.py that are needed for values computed in the browser.
export const MISSING = "–";

export function formatNumber(value, digits) {
  if (!Number.isFinite(value)) return "inf";
  const rounded = Number(value.toPrecision(digits));
  const isFixedPoint = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e7);
  return isFixedPoint
    ? rounded.toLocaleString("en", { maximumSignificantDigits: 7 })
    : rounded.toExponential().replace("+", "");
}

export function formatRatio(value) {
  return `${value >= 0.995 && value < 100 ? value.toFixed(1) : formatNumber(value, value < 1 ? 2 : 3)}×`;
}

export const formatInteger = (value) => value.toLocaleString("en");
export const formatCount = (count, noun) => (count === 1 ? `1 ${noun}` : `${formatInteger(count)} ${noun}s`);

export function formatList(items, maxItems = 4) {
  const isTooLong = items.length > maxItems + 1;
  const parts = isTooLong ? [...items.slice(0, maxItems), `${formatInteger(items.length - maxItems)} more`] : items;
  return [parts.slice(0, -1).join(", "), ...parts.slice(-1)].filter(Boolean).join(" and ");
}
