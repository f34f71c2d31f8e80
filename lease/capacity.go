package lease

// defaultMax returns how many devices of a platform a machine runs well at once. memory is in bytes.
//
// It is never below 2, so that a config with count: 2 works on the smallest CI runner. A larger
// count is refused rather than obeyed, because a config travels to machines that it would swamp.
func defaultMax(platform string, cores int, memory uint64) int {
	const gib = 1 << 30
	if platform == "web" {
		return max(2, min(2*cores, int(memory/gib)))
	}
	return max(2, min(cores/2, int(memory/(4*gib))))
}
