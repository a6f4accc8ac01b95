"""When participants last did something themselves."""

from likeus.lab.store.database import Table


class Activity(Table):
    def last_answers(self) -> dict[int, float]:
        """When each person last answered."""
        found = self._sql.all(
            "SELECT person, max(answered) FROM moves"
            " WHERE person IS NOT NULL AND answered IS NOT NULL GROUP BY person"
        )
        return {row[0]: row[1] for row in found}
