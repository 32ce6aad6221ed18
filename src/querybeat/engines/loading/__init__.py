"""What the engines share to move rows between clusters. `querybeat.loads` drives them."""
