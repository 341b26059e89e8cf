"""What users fit: the classifier, the tuner and Multi-SVM, and the checks of their input."""
