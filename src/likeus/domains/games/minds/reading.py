from likeus.domains.games.minds.experience import (
    Contexts,
    Experience,
    LiveExperience,
    RecordedExperience,
)

Memory, Reading, Diary = Experience, RecordedExperience, LiveExperience
__all__ = ["Contexts", "Diary", "Memory", "Reading"]
