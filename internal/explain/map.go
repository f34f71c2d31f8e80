package explain

import (
	"fmt"
	"io"
	"strings"

	"warden/affected"
)

// WriteMap prints each flow with its entries, and under each inferred entry its nearest evidence. --json has it all.
func WriteMap(w io.Writer, flowMap *affected.FlowMap) {
	var out page
	for i, platform := range Platforms(flowMap.Platforms) {
		flows, inferred := flowMap.Platforms[platform].Flows, 0
		for _, flow := range flows {
			if flow.Doubt == "" {
				inferred++
			}
		}
		if i > 0 {
			out.line("")
		}
		out.line("%s  entries inferred for %d of %d flow(s)", platform, inferred, len(flows))
		for _, flow := range flows {
			out.mappedFlow(flow)
		}
	}
	out.writeTo(w)
}

func (p *page) mappedFlow(flow affected.MappedFlow) {
	mark, use := "●", "auto"
	if flow.Doubt != "" {
		mark = "○"
	}
	if !flow.Auto {
		use = `not used: the flow does not ask for "auto"`
	}
	p.line("")
	p.line("  %s %s  (%s)", mark, flow.ID, use)
	if flow.Unmapped {
		p.line("      unmapped   %s", flow.Doubt)
	} else if flow.Doubt != "" {
		p.line("      in doubt   %s; its written rules map it", flow.Doubt)
	}
	for _, entry := range flow.Written {
		p.line("      written    %s", entry)
	}
	for _, entry := range flow.Inferred {
		p.inferredEntry(entry)
	}
	for _, clue := range flow.Unmatched {
		p.line("      unmatched  %s", describeClue(clue))
	}
	for _, clue := range flow.System {
		p.line("      system     %s", describeClue(clue))
	}
}

func (p *page) inferredEntry(entry affected.InferredEntry) {
	more := ""
	if len(entry.Evidence) > 1 {
		more = fmt.Sprintf("  (%d matches)", len(entry.Evidence))
	}
	if p.line("      %-10s %s%s", entry.Kind, entry.File, more); len(entry.Evidence) == 0 {
		return
	}
	const indent = "                   "
	evidence := entry.Evidence[0]
	p.line("%s%s", indent, describeClue(evidence.Clue))
	if evidence.Source == "" {
		return
	}
	where := fmt.Sprintf("%s:%d", evidence.Source, evidence.SourceLine)
	if evidence.Source == entry.File {
		where = fmt.Sprintf("line %d", evidence.SourceLine)
	}
	p.line(`%s= "%s"  %s`, indent, evidence.TestID, where)
	if len(evidence.Chain) > 1 {
		p.line("%s← %s", indent, strings.Join(evidence.Chain[1:], " ← "))
	}
}

func describeClue(clue affected.Clue) string {
	return fmt.Sprintf(`%s "%s"  %s:%d`, clue.Kind, clue.Selector, clue.File, clue.Line)
}
