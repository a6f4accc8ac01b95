"""One folder for each domain: its rules, wording, minds, data sets and evaluation."""
