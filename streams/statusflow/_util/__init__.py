"""Small helpers that several packages share, and that know nothing of statusflow's subject."""
