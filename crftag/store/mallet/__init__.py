"""Mallet's model files."""
