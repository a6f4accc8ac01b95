"""Where likeus keeps downloads and model replies."""

import os
from pathlib import Path

import platformdirs

from likeus.files.atomic import at_home


def cache_folder() -> Path:
    return at_home(os.environ.get("LIKEUS_CACHE") or platformdirs.user_cache_dir("likeus"))
