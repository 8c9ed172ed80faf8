"""The archive's requirements file: the installed version of each package that a suite depends on."""

import re
from collections.abc import Iterable, Mapping
from importlib.metadata import PackageNotFoundError, distribution
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name


class InstalledPackage(NamedTuple):
    """`is_from_index` is false for a package that was installed from a path or a URL."""

    version: str
    is_from_index: bool


def find_installed_packages(names: Iterable[str]) -> dict[str, InstalledPackage]:
    """The distributions `names`, and all that they require on this platform."""
    packages: dict[str, InstalledPackage] = {}
    pending: list[tuple[str, str]] = [(canonicalize_name(name), "") for name in names]
    visited = set()
    while pending:
        name, extra = item = pending.pop()
        if item in visited:
            continue
        visited.add(item)
        try:
            installed = distribution(name)
        except PackageNotFoundError, ValueError:
            continue
        metadata = installed.metadata
        packages[name] = InstalledPackage(metadata["Version"], installed.read_text("direct_url.json") is None)
        for line in metadata.get_all("Requires-Dist", []):
            if requirement := _parse_requirement(line, extra):
                pending += [(canonicalize_name(requirement.name), extra) for extra in ("", *requirement.extras)]
    return packages


def _parse_requirement(line: str, extra: str) -> Requirement | None:
    """None unless the requirement applies on this platform."""
    if not extra and re.search(r";\s*extra\s*==\s*\S+$", line):  # most lines, and parsing is slow
        return None
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return None
    return requirement if not requirement.marker or requirement.marker.evaluate({"extra": extra}) else None


def format_requirements(
    packages: Mapping[str, InstalledPackage], measured_versions: Mapping[str, str | None], python_version: str
) -> str:
    """`measured_versions` take precedence, since a cluster's workers may have other versions than this process."""
    versions = {name: package.version for name, package in packages.items()}
    versions |= {canonicalize_name(name): version for name, version in measured_versions.items() if version}
    lines = [f"# Python {python_version}. Install with: pip install -r THIS_FILE"]
    for name, version in sorted(versions.items()):
        if name not in packages or packages[name].is_from_index:
            lines.append(f"{name}=={version}")
        else:  # a package of this name in an index may be someone else's
            lines.append(f"# {name}=={version} was not installed from a package index; install it separately")
    return "\n".join(lines) + "\n"


def list_version_differences(requirements: str) -> list[str]:
    """Compare the text of a requirements file, commented versions included, with the installed packages."""
    differences = []
    for name, recorded_version in re.findall(r"^(?:# )?([\w.-]+)==(\S+)", requirements, flags=re.MULTILINE):
        try:
            version = distribution(name).version
        except PackageNotFoundError:
            version = "not installed"
        if version != recorded_version:
            differences.append(f"{name} {version} (recorded {recorded_version})")
    return differences
