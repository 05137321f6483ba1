"""The commands, one a module. Only this package imports click and tqdm."""
