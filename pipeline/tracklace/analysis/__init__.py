"""What is made of finished tracks: scores, answers, the report and videos."""
