"""SymPy expressions as users type them: checked, walked, differentiated and bounded."""
