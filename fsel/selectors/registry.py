"""The registry of methods, collected from `specs.METHODS` of each family package. Imports no NumPy."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from fsel import selectors
from fsel.errors import UsageError, format_unknown_choice
from fsel.selectors.spec import MethodSpec

DEFAULT_METHOD = "auto"
_SUPERVISIONS = ("unsupervised", "supervised", "semi-supervised")


@cache
def get_methods() -> dict[str, MethodSpec]:
    families = (module.name for module in iter_modules(selectors.__path__) if module.ispkg)
    modules = (import_module(f"{selectors.__name__}.{family}.specs") for family in families)
    methods = [method for module in modules for method in module.METHODS]
    methods.sort(key=lambda method: _SUPERVISIONS.index(method.supervision))
    return {method.name: method for method in methods}


def find_method(name: str) -> MethodSpec:
    methods, key = get_methods(), str(name).strip().casefold().replace("_", "-")
    if key in methods:
        return methods[key]
    if related := [method.name for method in methods.values() if key in method.keywords]:
        raise UsageError(f"Unknown method {name!r}. Did you mean {' or '.join(map(repr, related))}?")
    raise UsageError(format_unknown_choice("method", str(name), list(methods)))
