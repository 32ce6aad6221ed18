"""The command line. It imports neither the server nor an engine, except to serve."""
