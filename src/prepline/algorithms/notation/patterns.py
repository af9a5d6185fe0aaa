"""Users' regular expressions. RE2 matches in linear time, so no pattern and no text can make it hang."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from prepline.errors import PreplineError, quote

_MAX_LENGTH = 2_000
_LETTERS = r"\pL\pM\pN_"
# An escape, or a whole class of characters.
_TOKEN = re.compile(r"\\.|\[\^?+\]?+(?:\[:\^?[a-z]++:\]|\\.|[^\]\\])*+\]", re.DOTALL)


def _any_script(token: re.Match[str]) -> str:
    """RE2's own \\w is ASCII alone, which would cut José short."""
    if token[0][0] == "[":
        return re.sub(r"\\.", lambda escape: _LETTERS if escape[0] == r"\w" else escape[0], token[0])
    return {r"\w": f"[{_LETTERS}]", r"\W": f"[^{_LETTERS}]"}.get(token[0], token[0])


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    """A pattern, ready to search with."""
    import re2

    if len(pattern) > _MAX_LENGTH:
        raise PreplineError(f"a pattern has at most {_MAX_LENGTH:,} characters.")
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(_TOKEN.sub(_any_script, pattern), options)
    except (re2.error, UnicodeError) as error:
        why = (
            error.args[0].decode(errors="replace")
            if isinstance(error.args[0], bytes)
            else "it is not Unicode"
        )
        raise PreplineError(
            f"{quote(pattern)} is not a regular expression ({why[:80]}). The syntax is RE2's, which has no "
            "look-around and no back-references."
        ) from None
