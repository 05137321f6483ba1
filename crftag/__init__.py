"""A fast, Mallet-compatible CRF sequence tagger."""

__version__ = "0.1.0"
