"""The built-in features, one file each. Each imports torch only when it loads."""
