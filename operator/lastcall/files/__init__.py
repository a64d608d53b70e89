"""The user's files pass through `read`, `render` and `edit`, in that order."""
