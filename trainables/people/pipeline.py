"""One method, from raw rows to predictions. Held-out users and an exported model share this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.labels.kinds import LabelKind
from trainables.people.blending.blend import Blend, Votes
from trainables.people.blending.personal import gather_supports
from trainables.people.blending.terms import PersonalTerms
from trainables.people.committee import SHARED, Committee
from trainables.people.method import Method
from trainables.people.preprocessing.base import Preprocessor
from trainables.people.questions import Questions
from trainables.people.rows import NewUser

ROWS_AT_ONCE = 4096

Voter = tuple[Preprocessor, Committee]


@dataclass(frozen=True)
class Pipeline:
    voters: Sequence[Voter]  # one, but for a model of format 1
    blend: Blend
    terms: PersonalTerms | None  # if the blend uses any
    kind: LabelKind
    support_size: int

    def predict(self, questions: Questions) -> np.ndarray:
        """Return (*kind.shape, rows), for the rows of each user in turn."""
        scores, on_support = [], []
        for preprocessor, committee in self.voters:
            users = questions.seen_through(preprocessor)
            scores.append(_scores(committee, users))
            told = sum(len(user.support.rows) for user in users)
            if self.terms and told:
                unaided = [NewUser(user.support.rows, user.support.first(0)) for user in users]
                on_support.append(_scores(committee, unaided)[SHARED])
            else:
                on_support.append(np.zeros((*self.kind.shape, told)))
        supports = gather_supports(questions, self.terms, self.support_size)
        alone = np.array([user.alone for user in questions.users])[supports.user]
        votes = Votes(np.stack(scores), np.stack(on_support), supports, alone)
        return self.blend.predict(votes, self.kind)

    def save(self) -> Arrays:
        """The blend is left out, since a model's description has it."""
        ((preprocessor, committee),) = self.voters
        arrays = committee.save() | with_prefix("scaler", preprocessor.save())
        return arrays | with_prefix("terms", self.terms.save() if self.terms else {})


def load_voter(method: Method, arrays: Arrays, kind: LabelKind) -> Voter:
    preprocessor = method.preprocessor.load(under_prefix("scaler", arrays))
    return preprocessor, Committee.load(method, arrays, kind)


def load_terms(arrays: Arrays) -> PersonalTerms | None:
    own = under_prefix("terms", arrays)
    return PersonalTerms.load(own) if own else None


def _scores(committee: Committee, users: Sequence[NewUser]) -> np.ndarray:
    parts = []
    for user in users:
        for start in range(0, len(user.rows), ROWS_AT_ONCE):
            part = user[start : start + ROWS_AT_ONCE]
            parts.append(committee.scores(part.rows, part.support))
    return np.concatenate(parts, axis=-1)
