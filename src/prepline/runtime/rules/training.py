"""What only training rows need. A saved program holds none of it."""

from __future__ import annotations

from prepline.runtime.rules.registry import inline

inline("cross_fitted", "{0}", lambda adjusting: adjusting)
