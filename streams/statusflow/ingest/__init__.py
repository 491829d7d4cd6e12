"""What every event passes through on its way in: envelopes, the declared fields, and masking."""
