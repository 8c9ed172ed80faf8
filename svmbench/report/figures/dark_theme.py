"""The colour that replaces each colour of the figures in the page's dark theme. Others serve in both themes."""

from . import vega

DARK_COLORS = {
    vega.BACKGROUND_COLOR: "#14181d", vega.TEXT_COLOR: "#e4e8ec", vega.MUTED_COLOR: "#a3adb7",
    # Grid lines and axes
    "#e9ecef": "#2a3139", "#aab2ba": "#5a646e",
    # Solvers
    "#0072B2": "#3d9be0", "#222222": "#e0e0e0", "#882255": "#d0568f", "#332288": "#9484f0", "#663333": "#b98068",
    # Verdicts
    "#d9ecf2": "#1d3d49", "#fbe3a1": "#5c4a12", "#e4dcf1": "#43385c", "#f0937a": "#8f2f17", "#c3c8cd": "#484f57",
    "#fafafa": "#1a1f25",
    # Overlaps, causes of differences, and the rings around support vectors
    "#e58f65": "#8a3f1a", "#f8d78c": "#66521a", "#fdf5e2": "#37342a", "#a8321a": "#ee6a50", "#c2185b": "#ff7fb0",
}  # fmt: skip
