"""The verdict on a solution, and the diagnosis of its error."""
