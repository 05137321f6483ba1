"""Text with character spans, as annotation tools export it, turned into labelled rows."""
