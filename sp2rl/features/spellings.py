"""How cells of text spell missing values, money and dates.

The readers of files parse such cells, and tables from Python are checked for them. Both build their
patterns from these parts, so that they know the same words.
"""

MISSING_WORDS = frozenset(["", "?", "-", "na", "n/a", "none", "null"])
"""What stands for a missing value, in lower case."""

CURRENCY_SIGNS = r"$¢-¥\u20a0-\u20c0"
"""For use within the brackets of a regular expression."""
CURRENCY_CODES = r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr\.?|Rs\.?"
MONTH_STEM = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
YEAR = r"(?:19|20)\d\d"

FEW = 20
"""A column with at most this many different cells loses little if it is read as categories."""
