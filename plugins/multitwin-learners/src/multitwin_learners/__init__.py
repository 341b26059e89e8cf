"""More twin SVMs from the literature. A and B are own and other rows, and R the rest."""
