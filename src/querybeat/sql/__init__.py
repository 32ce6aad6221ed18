"""Reading SQL: its tokens, its statements, and the grammar of scheduled queries."""
