package lease

import "golang.org/x/sys/unix"

// totalMemory is in bytes, and 0 when unknown.
func totalMemory() uint64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return size
}
