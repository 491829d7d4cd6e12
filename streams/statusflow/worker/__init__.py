"""The Faust app: two agents, one table, and the delivery design around them."""
