"""Rebuilding the two papers' tables, and the experiments that go past them."""
