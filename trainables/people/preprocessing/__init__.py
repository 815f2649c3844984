"""What a method may have done to its features. All of it is fitted on training users alone."""
