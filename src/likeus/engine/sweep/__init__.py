"""The designs of a sweep, and the stand-ins who try each one."""
