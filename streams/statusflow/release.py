"""The release number. It is stored with each object, so a relist after an upgrade applies the new rules."""

VERSION = "0.3.0"
