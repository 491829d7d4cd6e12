"""What all routes share: access control, query parsing, errors and limits."""
