"""The papers' own accuracies in percent, on CMU Multi-PIE, where their text gives them."""

# Method A, doi:10.1371/journal.pone.0180792. By variant and number of classes.
VARIANTS = {
    "nl": {3: 95, 5: 87.2, 7: 82, 9: 74},
    "conventional-mblbp": {3: 90.2, 9: 52},
    "conventional-lbp": {3: 75.8, 9: 28},
}
BLOCK_SHARES = {"1": 65.5, "4": 11.1, "12": 14.8, "36": 8.6}
SWEEPS = {
    "depth": {5: 91.2, 7: 94.1, 9: 95, 11: 93.2, 13: 92.8},
    "minimum samples": {5: 95, 10: 92.8, 15: 92.4, 20: 92.1, 25: 92.5},
    "trees": {9: 91.5, 11: 91.8, 13: 93.4, 15: 95, 17: 94.5},
    "block sizes": {(1, 36): 81.3},
}

BASELINES = {
    # Method B's paper, at seven classes within ±45°.
    **{"raw, PCA+SVM": 64.6, "LBP, PCA+SVM": 69.0, "CBP, PCA+SVM": 70.3, "LDP, PCA+SVM": 75.9},
    **{"raw, LDA+SVM": 73.9, "LBP, LDA+SVM": 76.4, "CBP, LDA+SVM": 78.7, "LDP, LDA+SVM": 80.0},
    "method B": 93.1,
    # Method A's paper, table 2, which does not say how many classes.
    **{"HoG+SVM": 87.9, "Gabor-LBP+SVM": 89.2, "MB-LBP+SVM": 84.2, "method A": 95.0},
}
