package affected

import "context"

type inference struct{}

func (s *survey) inferEntries(context.Context) error { s.inference = nil; return nil }

func (j *judge) addInferred(context.Context, string, []impact) error { return nil }
