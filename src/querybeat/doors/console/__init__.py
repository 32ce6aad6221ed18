"""The web console: pages rendered on the node, with htmx for what changes while you watch."""
