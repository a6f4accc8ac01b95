"""Where likeus keeps downloads and model replies."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("LIKEUS_CACHE") or platformdirs.user_cache_dir("likeus"))
