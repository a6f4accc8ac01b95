"""Hunters other than minds: scripts, a planner, copies and trained teammates."""
