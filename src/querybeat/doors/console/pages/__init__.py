"""One module for each part of the console. Each exports `router`."""
