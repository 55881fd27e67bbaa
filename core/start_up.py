"""Shortcuts for a process that is ours alone. A caller of `main` from Python gets none."""

import atexit
import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_BRIEF_COMMANDS = ("lint", "verify-run")
"""These are called for every save, or from an editor, and most of their time is starting."""

process_is_ours = False


def shorten_start_up(command: str | None) -> None:
    global process_is_ours
    process_is_ours = True
    # Importing makes many objects and little garbage, and at the exit none need be looked for.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # httpx imports a command line of its own, with click, rich and pygments, unless that fails.
    sys.modules.setdefault("httpx._main", None)  # pyright: ignore[reportArgumentType]
    if command in _BRIEF_COMMANDS:
        # To find its plugins, pydantic reads the metadata of every installed package. A `from`
        # import asks for `__path__`, which is no use of the module.
        import_on_first_use("pydantic.plugin._loader", get_plugins=tuple, __path__=())
    if command == "lint":
        # A model shares its module with the code that acts on it, and `lint` needs only the model.
        for name in ("asyncio", "ssl", "secrets", "hashlib", "difflib"):
            import_on_first_use(name)


def import_on_first_use(name: str, **replaced: Any) -> None:
    """Puts a stand-in in a module's place, which imports it for any name but the `replaced`.

    `importlib.util.LazyLoader` will not do: for it, an `import` statement is already a use.
    If a package's submodule is imported before the package is used, it may be run twice.
    """

    def attribute(wanted: str) -> Any:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(import_module(name), wanted)

    stand_in = ModuleType(name)
    vars(stand_in).update(replaced, __getattr__=attribute)
    sys.modules.setdefault(name, stand_in)
