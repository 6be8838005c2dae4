"""Scoring as users call it: many models against a target."""
