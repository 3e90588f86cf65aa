"""Readers of binary and tool-specific formats."""
