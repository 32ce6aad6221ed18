"""The statements, a file for each family. `grammar` tells which one a text is."""
