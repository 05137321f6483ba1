"""Bytes and lists to rows of fields, with one module for each format."""
