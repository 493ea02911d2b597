"""Task losses with their oracles, and the corpus metrics beside them."""
