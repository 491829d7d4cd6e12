"""The first stage: it masks a watch event, cuts it down to facts, and names the shard of each."""
