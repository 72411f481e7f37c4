package check

import (
	"fmt"

	"github.com/onnxtool/onnxtool/internal/base/suggest"
)

// A Rule is a kind of finding. Its code and meaning stay the same from release to release.
type Rule struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"` // what the rule finds, in a line
	Why      string   `json:"why"`     // what it leads to, and how it comes about
	Remedy   string   `json:"remedy"`  // a finding may have a more specific one
}

// Rules returns every rule, in the order of the documentation.
func Rules() []Rule {
	var rules []Rule
	for _, group := range [][]*Rule{modelRules, structureRules, operatorRules, dataRules, functionRules} {
		for _, rule := range group {
			rules = append(rules, *rule)
		}
	}
	return rules
}

// Explain returns the rule that has the code.
func Explain(code string) (Rule, error) {
	var codes []string
	for _, rule := range Rules() {
		if rule.Code == code {
			return rule, nil
		}
		codes = append(codes, rule.Code)
	}
	if nearest := suggest.Nearest(code, codes); nearest != "" {
		return Rule{}, fmt.Errorf("no check has the code %q (did you mean %s?)", code, nearest)
	}
	return Rule{}, fmt.Errorf("no check has the code %q", code)
}
