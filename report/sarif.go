package report

import (
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
)

// A CheckedFile is the findings of one model, or the error that kept it from being checked.
type CheckedFile struct {
	Path     string
	Findings []check.Finding
	Err      error
}

// CheckSARIF writes one SARIF 2.1.0 log for all the files, for code scanning. Version is what it gives as onnxtool's.
func CheckSARIF(w io.Writer, version string, files ...CheckedFile) error {
	rules := check.Rules()
	results, notifications := []sarifObject{}, []sarifObject{}
	for _, file := range files {
		for _, finding := range file.Findings {
			results = append(results, sarifResult(file.Path, finding, rules))
		}
		if file.Err != nil {
			notifications = append(notifications, sarifObject{"level": "error", "message": sarifText(file.Err.Error())})
		}
	}
	log, err := document.Marshal(sarifObject{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []sarifObject{{
			"tool":        sarifObject{"driver": sarifObject{"name": "onnxtool", "version": version, "rules": sarifRules(rules)}},
			"invocations": []sarifObject{{"executionSuccessful": len(notifications) == 0, "toolExecutionNotifications": notifications}},
			"results":     results,
		}},
	})
	if err == nil {
		_, err = w.Write(append(log, '\n'))
	}
	return err
}

// A sarifObject is any object of a SARIF 2.1.0 log. Its keys are written in sorted order.
type sarifObject map[string]any

// sarifText keeps braces from reading as a placeholder, and brackets as a link. A backslash
// escapes a bracket only inside a link, so the link is broken by a space instead.
func sarifText(text string) sarifObject {
	return sarifObject{"text": strings.NewReplacer("{", "{{", "}", "}}", "](", "] (").Replace(text)}
}

func sarifLevel(s check.Severity) string {
	if s == check.Info {
		return "note"
	}
	return string(s)
}

func sarifRules(rules []check.Rule) []sarifObject {
	list := make([]sarifObject, len(rules))
	for i, rule := range rules {
		list[i] = sarifObject{
			"id":                   rule.Code,
			"shortDescription":     sarifText(rule.Summary),
			"fullDescription":      sarifText(rule.Why),
			"help":                 sarifText(rule.Remedy),
			"defaultConfiguration": sarifObject{"level": sarifLevel(rule.Severity)},
		}
	}
	return list
}

func sarifResult(path string, f check.Finding, rules []check.Rule) sarifObject {
	uri := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return sarifObject{
		"ruleId":    f.Code,
		"ruleIndex": slices.IndexFunc(rules, func(rule check.Rule) bool { return rule.Code == f.Code }),
		"level":     sarifLevel(f.Severity),
		"message":   sarifText(fmt.Sprintf("%s: %s. Remedy: %s.", f.Where, f.Message, f.Remedy)),
		"locations": []sarifObject{{
			// Code scanning wants a line, though a model has none.
			"physicalLocation": sarifObject{"artifactLocation": sarifObject{"uri": uri.String()}, "region": sarifObject{"startLine": 1}},
			"logicalLocations": []sarifObject{{"fullyQualifiedName": f.Where}},
		}},
		"partialFingerprints": sarifObject{"place/v1": f.Where},
	}
}
