package lease

import "golang.org/x/sys/unix"

// totalMemory is in bytes, and 0 when unknown.
func totalMemory() uint64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return size
}

// freeMemory returns what could be had without swapping, as memory_pressure(1) has it.
// The count of free pages would not do: macOS keeps that near zero.
func freeMemory() (bytes uint64, known bool) {
	percent, err := unix.SysctlUint32("kern.memorystatus_level")
	return totalMemory() / 100 * uint64(percent), err == nil
}
