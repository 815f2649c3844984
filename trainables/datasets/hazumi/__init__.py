"""The Hazumi corpora: dialogues with a system, in which each user rated their own sentiment."""
