"""The method that the dual routes share: rounds on working sets."""
