"""QP backends: arrays in, a solution out."""
