class Refusal(Exception):
    """A request that cannot be met, with its HTTP status and a sentence for the person."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
