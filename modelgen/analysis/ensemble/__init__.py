"""Many runs of one system."""
