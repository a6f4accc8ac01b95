"""Topics, their questionnaire and the interview."""
