"""`wait`: holds a pipeline until one root has come to a health at its present generation, or cannot."""
