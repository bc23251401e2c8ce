"""DEHA: dual-enhanced hierarchical alignment, after the text encoder."""
