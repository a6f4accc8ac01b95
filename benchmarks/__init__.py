"""Figures about likeus itself. They run in a checkout, and are not installed."""

SUMMARIES = {
    "games": "Games left out of fitting, classic effects, known games, and your proxies by games",
    "llm": "Pilots, corrected LLMs, valid estimates, and the cost of a call",
    "twins": "The next answer of held-out people, designs and problems",
    "surveys": "Calibrated guesses, effects and twins of a panel, in studies that were left out",
    "persuasion": "Predict new people against experts that nobody in training met",
    "staghunt": "Moves, paths and trained teammates on the grid",
    "beliefs": "Predict one person's beliefs, and how they change",
    "design": "The sizes and chances of success that a plan claims",
    "lab": "200 participants at once, and a crash in the middle",
    "speed": "Play beside other libraries, a million people, ten million rows, and two workers",
}
"""Each is a module here, whose `run` takes a `BenchRequest` and gives `Findings`."""
