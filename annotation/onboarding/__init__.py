"""Creating a study from a codebook or a file of labels, and the sample study."""
