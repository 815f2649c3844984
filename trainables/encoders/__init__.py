"""Pretrained text encoders, for both kinds of study: loading them, running them, and the cache."""
