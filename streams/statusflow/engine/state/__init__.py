"""What a partition stores, and the indexes that it keeps in memory."""
