"""Each side's answers as counts, and which of them are compared."""
