"""The same as `pcgan train`."""

import sys

from keras_pcgan.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
