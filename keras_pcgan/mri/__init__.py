"""All that only MRI scans need, from their files to their report."""

# By default, a scan measures one column of k-space in this many.
ACCELERATION = 8.0
