"""Utilities that depend on no other fsel package."""
