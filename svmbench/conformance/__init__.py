"""`conform`: whether a solver is correct, tested on fixed and random cases."""
