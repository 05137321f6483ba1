"""Strings, alphabets, corpora and spans as flat arrays."""
