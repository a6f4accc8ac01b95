"""A part's instructions and checks: those that can come before a role is known, and the rest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from likeus.lab.settings import Check

_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)")


@dataclass(frozen=True)
class Briefing:
    by_role: Mapping[str, str]
    """For each role that people take. A task without roles has the role "", and otherwise that
    stands for a role that has yet to be given."""
    checks: tuple[Check, ...]

    def instructions(self, role: str) -> str:
        return self.by_role.get(role, "".join(self._shared).strip())

    def after_matching(self, role: str) -> str:
        """The sentence that `instructions` had to leave out, if it could say all the rest."""
        if not self._shared:
            return ""
        own = _SENTENCE_END.split(self.by_role[role])
        return "".join(sentence for sentence in own if sentence not in self._shared).strip()

    def checks_for(self, role: str) -> list[Check]:
        if role not in self.by_role and not self._shared:
            return []
        return [check for check in self.checks if check.role in (None, role)]

    @property
    def late(self) -> bool:
        """Whether there is more than a role's name to take in after matching."""
        unread = not self._shared or any(check.role for check in self.checks)
        return len(self.by_role) > 1 and unread

    @cached_property
    def _shared(self) -> list[str]:
        """The sentences that all roles are told, if they can stand without the rest.

        One role's instructions may hold what the others must not know.
        """
        texts = [_SENTENCE_END.split(text) for text in self.by_role.values()]
        shared = [sentence for sentence in texts[0] if all(sentence in text for text in texts)]
        for text in texts:
            own = [sentence for sentence in text if sentence not in shared]
            if len(own) > 1 or len("".join(own)) > len("".join(shared)):
                return []
        return shared
