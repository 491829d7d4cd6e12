"""The release number. Facts carry it, so a relist after an upgrade applies the new rules."""

VERSION = "0.3.0"
