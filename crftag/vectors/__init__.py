"""Words to vectors: from the bundled table of word pieces, or from a user's file."""
