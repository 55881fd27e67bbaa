"""Receipts as HTML and CSV."""
