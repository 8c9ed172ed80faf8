"""The styles and the scripts that the page embeds."""

import base64
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from ...numerics.cache_directories import get_cache_path

_TEMPLATE_DIRECTORY = Path(__file__).parents[1] / "templates"


def read_styles() -> str:
    return "".join(path.read_text("utf-8") for path in sorted(_TEMPLATE_DIRECTORY.glob("styles/*.css")))


def build_import_map() -> dict[str, dict[str, str]]:
    """Map each module's file name to a data URL, so that the modules import each other inside one HTML file."""
    urls = {
        path.name: f"data:text/javascript;base64,{base64.b64encode(path.read_bytes()).decode()}"
        for path in sorted(_TEMPLATE_DIRECTORY.glob("scripts/*.js"))
    }
    return {"imports": urls}


@cache
def load_vega_bundle() -> str:
    """Return Vega and Vega-Lite as one script. It is cached on disk, since bundling takes seconds."""
    path = get_cache_path(f"vega-{version('vl-convert-python')}.js")
    with suppress(OSError):
        return path.read_text("utf-8")
    import vl_convert

    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError):  # a full disk
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as temporary_directory:
            temporary_path = Path(temporary_directory, path.name)
            temporary_path.write_text(bundle, "utf-8")
            temporary_path.replace(path)
    return bundle
