"""Everything that only MRI needs, from reading scans to reporting on reconstructions."""

# By default, a scan measures one column of k-space in this many.
ACCELERATION = 8.0
