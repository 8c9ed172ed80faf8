"""Maximum input sizes. Input within these limits must still fit in free memory."""

MAX_BYTES = 16 * 10**9  # per file, both compressed and decompressed
MAX_LINE_LENGTH = 50 * 10**6  # characters
MAX_FEATURES = 10**8  # in a LIBSVM file
MAX_COLUMNS = 200_000  # in a delimited table
MAX_CATEGORIES = 1000  # in a categorical feature
MAX_CLASSES = 1000
MAX_SMALL_CLASSES = 20  # up to this many distinct labels are classes, however few rows each has


def exceeds_class_limit(class_count: int, row_count: int) -> bool:
    """Whether there are over MAX_CLASSES classes, or over MAX_SMALL_CLASSES with under two rows each on average."""
    return class_count > MAX_CLASSES or class_count > max(MAX_SMALL_CLASSES, row_count / 2)
