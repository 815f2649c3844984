"""Our speed, beside what a good engineer would write with stock tools."""
