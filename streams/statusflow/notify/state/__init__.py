"""What each receiver has been told and has yet to be told, and where that is stored."""
