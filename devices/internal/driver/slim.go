package driver

import (
	"fmt"
	"slices"
	"strings"
)

// SlimResult is what a device reported after it was slimmed or restored. Its entries are
// launchd labels, Android packages and Android settings.
type SlimResult struct {
	Disabled       []string `json:"disabled"`         // off, as asked
	Enabled        []string `json:"enabled"`          // on, as asked
	Failed         []string `json:"failed,omitempty"` // not as asked
	SurvivesReboot bool     `json:"survivesReboot"`   // what is off stays off after a shutdown
}

// SlimGroups returns the names of every platform's groups.
func SlimGroups() []string {
	return []string{"animations", "apps", "cloud", "health", "links", "pickers", "push", "siri", "store", "widgets"}
}

// CheckKeep refuses a name that is no group's.
func CheckKeep(keep []string) error {
	for _, name := range keep {
		if !slices.Contains(SlimGroups(), name) {
			return fmt.Errorf("unknown slim group %q\n  choose from: %s", name, strings.Join(SlimGroups(), ", "))
		}
	}
	return nil
}

// SlimGroup is a feature, and what a platform turns off to be rid of it.
type SlimGroup struct {
	Name    string
	Members string // separated by white space
}

// Switch is one member of a group: how it should be, and how the device says it is.
type Switch struct {
	Name         string
	WantOff, Off bool
}

// Switches returns the members of groups, to be off unless their group is kept.
func Switches(groups []SlimGroup, keep []string) []Switch {
	var all []Switch
	for _, group := range groups {
		for member := range strings.FieldsSeq(group.Members) {
			all = append(all, Switch{Name: member, WantOff: !slices.Contains(keep, group.Name)})
		}
	}
	return all
}

// Pending returns the names of the switches that have yet to be turned off, or on.
func Pending(switches []Switch, off bool) []string {
	var names []string
	for _, s := range switches {
		if s.WantOff == off && s.Off != off {
			names = append(names, s.Name)
		}
	}
	return names
}

// Report returns the state of switches, with an error if any is not as it should be.
func Report(switches []Switch, survivesReboot bool) (SlimResult, error) {
	result := SlimResult{Disabled: []string{}, Enabled: []string{}, SurvivesReboot: survivesReboot}
	var faults []string
	for _, s := range switches {
		switch {
		case s.Off && s.WantOff:
			result.Disabled = append(result.Disabled, s.Name)
		case !s.Off && !s.WantOff:
			result.Enabled = append(result.Enabled, s.Name)
		case s.Off:
			result.Failed, faults = append(result.Failed, s.Name), append(faults, s.Name+" is still off")
		default:
			result.Failed, faults = append(result.Failed, s.Name), append(faults, s.Name+" is still on")
		}
	}
	if len(faults) == 0 {
		return result, nil
	}
	return result, fmt.Errorf("%d of %d did not change: %s", len(faults), len(switches), strings.Join(faults, ", "))
}

// MustOwn refuses a device that this home did not create, for changes that would outlast a lease.
func (s Store) MustOwn(id string) error {
	if _, owned := s.Get(id); !owned {
		return fmt.Errorf("warden did not create %s, and leaves it as it is", id)
	}
	return nil
}
