package cure

// operatorCures rewrite one operator each.
func operatorCures() []*Cure {
	return []*Cure{}
}
