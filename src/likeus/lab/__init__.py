"""The web app that collects people's answers."""
