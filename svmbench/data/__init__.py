"""Loading, downloading and preprocessing data sets."""
