"""From a suite file to a plan of the runs that are still to be made."""
