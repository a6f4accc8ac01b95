"""Tables, studies, saved proxies and data sets, on disk."""
