"""Turn raw tables into model-ready features, and get the same features in production."""

import lazy_loader

# A name's module is imported when the name is first used, so that serving never loads fitting code.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
