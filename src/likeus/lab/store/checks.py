"""How each person did on the questions that check understanding."""

from sqlite3 import Row

from likeus.lab.store.database import Table


class Checks(Table):
    def passed(self, person: Row) -> set[str]:
        """The questions of the part that they are in."""
        rows = self._sql.all(
            "SELECT question FROM checks WHERE person = ? AND place = ? AND passed",
            *(person["id"], person["place"]),
        )
        return {question for (question,) in rows}

    def add(self, person: Row, question: str, mistake: bool, passed: bool) -> None:
        self._sql.run(
            "INSERT INTO checks VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET mistakes = mistakes + excluded.mistakes, passed = excluded.passed",
            *(person["id"], person["place"], question, mistake, passed),
        )
