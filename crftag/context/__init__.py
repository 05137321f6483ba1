"""Document context: what earlier mentions of a word looked like, and how they were labelled."""
