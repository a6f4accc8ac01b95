"""Opening a `corrected` proxy of format 1."""
