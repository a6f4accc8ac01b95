from likeus.proxies.learned.validation import CrossValidation as Trial
from likeus.proxies.learned.validation import ValidationBatch as Exam

__all__ = ["Exam", "Trial"]
