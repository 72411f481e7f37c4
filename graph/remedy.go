package graph

import "fmt"

// A remediable is an error with a way out, which package check reports apart from the cause.
type remediable struct {
	cause  error
	remedy string
}

func withRemedy(remedy, format string, args ...any) error {
	return remediable{fmt.Errorf(format, args...), remedy}
}

func (e remediable) Error() string  { return e.cause.Error() + "; " + e.remedy }
func (e remediable) Unwrap() error  { return e.cause }
func (e remediable) Remedy() string { return e.remedy }
