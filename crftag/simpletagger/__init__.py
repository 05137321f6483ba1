"""The stand-in for Mallet's SimpleTagger."""
