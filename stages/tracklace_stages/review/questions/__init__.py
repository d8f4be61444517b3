"""Which question to ask next: the one whose answer is expected to mend the most."""

from tracklace_stages.review.questions.questioner import Question, Questioner

__all__ = ["Question", "Questioner"]
