package cli

import "os"

var resizeSignals []os.Signal
