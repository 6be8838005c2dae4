"""Compiled loops over bare arrays. They check no bounds: callers check shapes first."""
