"""Everything that looks at pixels."""
