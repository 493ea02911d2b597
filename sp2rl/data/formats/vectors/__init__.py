"""Files of feature vectors with classes, sets of labels or grades."""
