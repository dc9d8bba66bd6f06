"""Routines run with real tools: journal, receipts, Temporal."""
