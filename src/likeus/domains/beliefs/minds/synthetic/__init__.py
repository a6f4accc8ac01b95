"""People who are made up, so that their beliefs are known. They are no evidence about anyone."""
