"""Users' rules: phrases and patterns that fix entities when text is tagged."""
