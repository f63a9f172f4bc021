"""Everything that is written to disk. docs/formats.md describes the files."""
