from likeus.domains.games.minds.experience import (
    Contexts,
    Experience,
    LiveExperience,
    RecordedExperience,
)

Memory = Experience
Reading = RecordedExperience
Diary = LiveExperience
__all__ = ["Contexts", "Diary", "Memory", "Reading"]
