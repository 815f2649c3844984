"""Which stored text studies today's code may resume and extend."""

from collections.abc import Collection, Sequence

from trainables.core.identity import Version
from trainables.labels.kinds import Graded
from trainables.text.protocol import Protocol

# Version 1 of the protocol held these out of any data that had them, and not only of MINT.
FORMER_PAIRS = ({"English", "Portuguese"}, {"Spanish", "French"})


def protocol_version(
    protocol: Protocol, languages: Collection[str], own_pairs: Sequence[tuple[str, ...]]
) -> Version:
    """Version 2 splits some studies' texts in another way, and is the same for the others."""
    settings = protocol.settings
    if not isinstance(protocol.kind, Graded):
        return Version(2, "a label of two values is now binary, unless you add --set label=graded")
    if protocol.rows.has_near_copies():
        return Version(
            2, "near copies of a text now stay on one side of every split, and it has some"
        )
    by_language = settings.validation == "languages" or settings.experiments == "all"
    if by_language and not own_pairs and any(pair < set(languages) for pair in FORMER_PAIRS):
        return Version(2, "the languages that are held out by default are now the last two by name")
    return Version(2, same_as=(1,))
