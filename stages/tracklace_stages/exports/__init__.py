"""Files made from the tracks on request: other tools' formats, and videos."""
