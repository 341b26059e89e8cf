"""What is to be solved: the space of the planes, their losses, and how to judge them."""
