"""gensim is needed to make some vectors, and never to load a model that holds them."""

from importlib.util import find_spec

from nerfw.plugin import PluginError


def require_gensim(task: str, alternative: str) -> None:
    if not find_spec("gensim"):
        raise PluginError(
            f"{task} needs gensim, which is not installed: it has no wheel for Python 3.14. Use "
            f"Python 3.13, or `pip install gensim` with a C compiler, or {alternative}."
        )
