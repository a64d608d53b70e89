"""Requests that go straight to one pod, or check one route."""
