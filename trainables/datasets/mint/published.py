"""The figures and choices of Chen, Chang, Tao and Zhang, in SemEval-2023 Task 9."""

LANGUAGES = (
    "Arabic",
    "Chinese",
    "Dutch",
    "English",
    "French",
    "Hindi",
    "Italian",
    "Korean",
    "Portuguese",
    "Spanish",
)
UNSEEN_SHARE = 0.4  # the training data lacks four of them

# Each label band of Appendix A.1 starts at its edge. The paper's overlap, and its top one is
# "above 3.7".
BANDS = (1.4, 1.8, 2.6, 3.0, 3.4, 3.7001)
HELD_OUT = ("Spanish", "French")  # in Table 2
TABLE_3_PAIRS = (("English", "Portuguese"), HELD_OUT)  # those that the training data has

# These are on the whole official test set.
TEST_SCORES = {
    "all, pooled": "0.616 (the winner)",
    "seen, averaged": "0.65",
    "unseen, averaged": "0.38",
}
TABLE_2 = {"mse": "0.576", "focal-paper": "0.675"}
TABLE_3 = {
    "Chinese and Arabic": "0.858",
    "English and Portuguese": "0.885",
    "Spanish and French": "0.748",
    "5-fold": "0.855",
    "10-fold": "0.861",
}
