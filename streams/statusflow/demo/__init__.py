"""`statusflow demo`: a story of all four systems, and a stage to play it on."""
