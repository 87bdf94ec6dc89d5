"""`python -m keras_pcgan` is `pcgan`."""

import sys

from keras_pcgan.cli import main

sys.exit(main())
