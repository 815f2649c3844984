"""Heads on frozen encoders: kernel ridge regression on their pooled states."""
