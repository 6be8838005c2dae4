"""CASP's scores for predicted structures of proteins, nucleic acids and ligands.

`__init__.pyi` lists the public names. They are imported on first use, so that the command pays only for what it needs.
"""

import importlib

import lazy_loader

_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return importlib.import_module("importlib.metadata").version(__name__) if name == "__version__" else _public(name)
