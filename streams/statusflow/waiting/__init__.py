"""`wait`: blocks until one root has reached a wanted health at its present generation, or can no longer reach it."""
