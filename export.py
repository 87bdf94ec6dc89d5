"""The same as `pcgan export`."""

import sys

from keras_pcgan.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
