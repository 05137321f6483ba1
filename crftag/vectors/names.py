"""What `vectors` may be besides a file. Apart, so that `--help` loads no NumPy."""

BUNDLED = "bundled"
NONE = "none"
