"""Tables, figures and a page from the results of an ablation."""

TITLE = "Experiments"
