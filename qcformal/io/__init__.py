"""Reading and writing files, and importing scikit-learn models."""
