"""Reading and writing training images, tables of wells and realisations. See docs/files.md."""
