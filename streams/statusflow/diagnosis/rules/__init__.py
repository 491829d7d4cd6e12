"""The rules of the diagnosis, one in each module. The registry finds each module's `RULE`, so no list names them."""
