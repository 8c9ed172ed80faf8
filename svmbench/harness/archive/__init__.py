"""The plain files from which a results directory can be run again."""
