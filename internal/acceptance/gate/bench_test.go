package gate_test

import (
	"fmt"
	"testing"
)

// BenchmarkOverhead runs 200 flows that do nothing, one after another on one booted device.
// ms/flow is the whole process's time over 200, so it also holds start-up, selection and true(1).
func BenchmarkOverhead(b *testing.B) {
	flows := make([]string, 200)
	for i := range flows {
		flows[i] = fmt.Sprintf("flow-%03d", i)
	}
	for _, platform := range []string{"ios", "web"} {
		b.Run(platform, func(b *testing.B) {
			p := webProject(b, keys{"platform": platform}, flows...)
			p.start("e2e", "--flows", flows[0], "--no-shutdown").wait(0)
			for b.Loop() {
				if r := p.runAll(0, "--no-shutdown"); len(r.Flows) != len(flows) {
					b.Fatalf("%d flows ran", len(r.Flows))
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(flows)), "ms/flow")
		})
	}
}
