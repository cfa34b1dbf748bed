"""Gets a robot's behaviour working again in as few real trials as possible. Start with `Study`."""

# Everything loads on first use, since the `retrim` command imports this package and needs none of it.

from importlib import import_module

_MODULES = ("gym", "learn", "trees", "worlds")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import gym as gym
    from . import learn as learn
    from . import trees as trees
    from . import worlds as worlds
    from ._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f".{name}", __name__)
        # `from . import _tables` asks here first, and must not start a circle of imports.
        if name in ("__all__", "__version__") or not name.startswith("_"):
            public = import_module("._public", __name__)
            globals().update({known: getattr(public, known) for known in ["__all__", *public.__all__]})
            if name in globals():
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")
