"""MINT, the tweets of SemEval-2023 Task 9, each rated for intimacy."""
