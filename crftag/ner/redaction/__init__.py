"""Write text or records again with their entities replaced."""
