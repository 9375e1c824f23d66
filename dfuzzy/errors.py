"""The errors and the warning that dfuzzy addresses to its users."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Data, a file or a setting cannot be used. The message names the cause and the remedy."""


class ClusterError(ConnectionError):
    """A cluster is lost or cannot do the work. The message names the cause and the remedy."""


class DataWarning(UserWarning):
    """The data can be used, but something in them deserves a look."""


def without_secrets(text: str) -> str:
    """The text without the passwords and signatures that its URLs may carry."""
    return re.sub(r"(?<=://)(?:[^/\s]*@)?([^\s?]*)(?:\?\S*=\S*)?", r"\1", text)


def suggest(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known name, or "" if none is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
