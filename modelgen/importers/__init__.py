"""Models from elsewhere: model files, SymPy's mechanics, and URDF."""
