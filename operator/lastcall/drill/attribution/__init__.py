"""Decide which cause each drop belongs to. Pure."""
