"""Glaucoma detection in fundus photographs.

Each name is imported on first use, so that a command pays only for what it runs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
