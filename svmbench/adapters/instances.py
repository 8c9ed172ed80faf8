"""The name by which another process can import the class of an estimator."""

import sys


def find_import_name(estimator_class: type) -> str | None:
    """`module:Class`, with the outermost public module that exports it. None for a class of a script or a function."""
    parts, name = estimator_class.__module__.split("."), estimator_class.__name__
    # `importlib.util.find_spec` would also accept a module that is only in `sys.modules`, such as a test module.
    if parts[0] == "__main__" or not any(finder.find_spec(parts[0], None) for finder in sys.meta_path):
        return None
    modules = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
    exporters = (module for module in modules if getattr(sys.modules.get(module), name, None) is estimator_class)
    return next((f"{module}:{name}" for module in exporters if ".plugin_files." not in module), None)
