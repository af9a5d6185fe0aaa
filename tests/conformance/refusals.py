"""The fits that must be refused, each with the start of its message. Any other fit of those tests must succeed.

After adding a case or a step, run its tests with PIN_REFUSALS=1, without xdist, and review the change to the file.
"""

import json
import os
from pathlib import Path

import prepline as pp

_FILE = Path(__file__).with_suffix(".json")
_PINNED = json.loads(_FILE.read_text(encoding="utf-8"))


def unless_pinned(name, fit):
    """What `fit` gives; or None if it is refused, as it must be exactly where the file says so."""
    try:
        result, message = fit(), None
    except pp.PreplineError as error:
        # A quoted path or value may differ from run to run, so the message is cut before the second quoted text.
        result, message = None, '"'.join(str(error).split('"')[:3])[:100]
    if os.environ.get("PIN_REFUSALS"):
        _PINNED[name] = message
        kept = {name: text for name, text in sorted(_PINNED.items()) if text}
        _FILE.write_text(json.dumps(kept, indent=0, ensure_ascii=False) + "\n", encoding="utf-8")
    assert message == _PINNED.get(name)
    return result
