"""The silent-saves benchmark: how often an agent calls a bad save a success."""

from .contract import Report, Task

__all__ = ["Report", "Task"]
