"""Native categories, whose codes are already computed."""

from functools import partial

import numpy as np

from prepline.runtime.rules.registry import inline

inline("category_code", "{0}", partial(np.positive, dtype=np.float64), nan_safe=True)
