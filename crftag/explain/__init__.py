"""What a model has learnt, and why it chose a label."""
