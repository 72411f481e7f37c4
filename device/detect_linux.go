package device

import "os"

func detect() []Device { return linuxDevices(os.DirFS("/")) }
